#include "sim/scenario/scenario.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "sim/scenario/presets/presets.hpp"
#include "sim/scenario/sections/software_section.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ScenarioFile : public testing::Test {
 protected:
  /// `settings` are KEY=VALUE.
  Scenario read(const std::string& text, const std::vector<std::string>& settings = {}) const {
    std::vector<Setting> parsed;
    for (const std::string& setting : settings) {
      const std::size_t equals = setting.find('=');
      parsed.push_back({setting.substr(0, equals), setting.substr(equals + 1), "--set " + setting});
    }
    return read_scenario(test::shipped(), {.file = scratch.write("job.yaml", text), .overrides = parsed});
  }

  Scenario with_model(const std::string& text, const std::vector<std::string>& settings = {}) const {
    return read("model: llama-3.1-8b\n" + text, settings);
  }

  /// The first line of `text` is line 2.
  std::string refusal(const std::string& text, const std::vector<std::string>& settings = {}) const {
    return test::input_error_of([&] { with_model(text, settings); });
  }

  test::Scratch scratch;
};

TEST_F(ScenarioFile, UnderSearchIsAsIfItHadMadeNoChoice) {
  const std::string chosen =
      "gpus: 8\nworkload: {context: 8K, batch: 8, micro_batch: 2}\nlayout: {tensor: 2}\nmeasured: {step_time: 2s}\n"
      "software: {zero: 3, recompute: full, overlap_tensor: false, overlap_data: false}\n"
      "assumed: [software.zero, cluster]";
  const std::string open =
      "gpus: 8\nworkload: {context: 8K, batch: 8}\nsoftware: {overlap_data: false}\nassumed: [cluster]";
  const Scenario searched = with_model(chosen, {"search=true"});
  EXPECT_EQ(scenario_json(test::shipped(), searched.job), scenario_json(test::shipped(), with_model(open).job));
  EXPECT_FALSE(searched.pinned.layout || searched.pinned.zero || searched.pinned.micro_batch);
  EXPECT_EQ(searched.measured.step_s, std::nullopt);

  const Scenario partly = with_model(chosen, {"search=true", "software.zero=2", "layout.ring=4"});
  EXPECT_TRUE(partly.pinned.zero && partly.pinned.layout);
  EXPECT_EQ(partly.job.layout.tensor, 1);
  EXPECT_EQ(partly.job.layout.ring, 4);
  EXPECT_TRUE(with_model(chosen, {"search=false"}).pinned.layout_in_file);
}

TEST_F(ScenarioFile, HoldsWhatTheJobReallyTook) {
  const Measured measured = with_model("measured: {step_time: 12.4s, peak_memory: 61GiB}").measured;
  EXPECT_EQ(measured.step_s, 12.4);
  EXPECT_EQ(measured.peak_bytes, 61.0 * 1024 * 1024 * 1024);
  EXPECT_EQ(measured.reserved_bytes, std::nullopt);
  EXPECT_EQ(with_model("", {"measured.step_time=2min"}).measured.step_s, 120);
  EXPECT_THROW(with_model("measured: {step_time: 0s}"), InputError);
}

TEST_F(ScenarioFile, ReadsEverySection) {
  const Scenario scenario = read(R"(format_version: 1
model: Llama-3.1-70B
cluster: {base: DGX-H100, nic_bandwidth: 200 Gbps}
gpus: "64"
workload: {kind: Train, context: 1M, batch: 4, micro_batch: 2, precision: FP8, mask: none, routing: balanced}
layout: {tensor: 8, ring: 8, tokens: striped, exchange: all-gather, inner_ring: 4, order: [ring, tensor]}
software: {base: Megatron, zero: 3, recompute: full, optimizer: adan, offload: [optimizer, checkpoints]}
)");
  const Job& job = scenario.job;
  EXPECT_EQ(job.model.layers.size(), 80);
  EXPECT_EQ(job.cluster.fabric.nic_bytes_per_s, 25e9);
  EXPECT_EQ(job.gpus, 64);
  EXPECT_EQ(job.workload.context, 1'048'576);
  EXPECT_EQ(job.workload.batch, 4);
  EXPECT_EQ(job.workload.micro_batch, 2);
  EXPECT_EQ(job.workload.precision, DataType::fp8);
  EXPECT_EQ(job.workload.mask, Mask::none);
  EXPECT_EQ(job.workload.routing_skew, 0.0);
  EXPECT_EQ(job.layout.ring, 8);
  EXPECT_EQ(job.layout.ulysses, 1);
  EXPECT_EQ(job.layout.data, std::nullopt);
  EXPECT_EQ(job.layout.exchange, Exchange::all_gather);
  EXPECT_THAT(job.layout.order, ElementsAre(Axis::ring, Axis::tensor, Axis::ulysses, Axis::data, Axis::pipeline));
  EXPECT_EQ(job.software.name, "megatron");
  EXPECT_EQ(job.software.zero, 3);
  EXPECT_TRUE(job.software.keeps_ring_blocks);
  EXPECT_THAT(job.software.offload, ElementsAre(Offload::checkpoints, Offload::optimizer));
}

TEST_F(ScenarioFile, FillsInDefaults) {
  const Scenario scenario = with_model("layout:\nsoftware:\n");
  EXPECT_EQ(scenario.job.cluster.name, "dgx-h100");
  EXPECT_EQ(scenario.job.software.name, "megatron");
  EXPECT_EQ(scenario.job.gpus, 0);
  EXPECT_EQ(scenario.job.workload.context, 0);
  EXPECT_FALSE(scenario.pinned.layout || scenario.pinned.zero || scenario.pinned.recompute);
  EXPECT_EQ(scenario.origins.size(), 1);

  EXPECT_EQ(with_model("software: {kv_cache: fp8}", {"workload.kind=decode"}).job.software.name, "serving");
  EXPECT_EQ(with_model("software: ideal\nworkload: {kind: prefill}").job.software.name, "ideal");
}

TEST_F(ScenarioFile, ReadsAContextInEverySpelling) {
  for (const std::string context : {"16k", "16K", "16_384", "\"16384\"", "{frames: 16, patches: 1024}"}) {
    EXPECT_EQ(with_model("workload:\n  context: " + context).job.workload.context, 16384) << context;
  }
}

TEST_F(ScenarioFile, ReadsWindowsTextJsonAndAliases) {
  EXPECT_EQ(read("\xEF\xBB\xBF---\r\nmodel: gpt2\r\n\r\ngpus: 8 # a node\r\n---\r\n").job.gpus, 8);
  EXPECT_EQ(read("# a node\rmodel: gpt2\rgpus: 8\r").job.gpus, 8);
  EXPECT_NO_THROW(scenario_json(test::shipped(), read("model: {base: gpt2, name: caf\xE9}").job).dump());
  EXPECT_EQ(read("{\n\t\"model\":\"gpt2\",\n\t\"gpus\":8\n}").job.gpus, 8);
  EXPECT_EQ(with_model("gpus: &all 8\nlayout: {ring: *all}").job.layout.ring, 8);
}

TEST_F(ScenarioFile, AnAttentionWorkloadNeedsOnlyHeads) {
  const Job job = read("model: {heads: 32, kv_heads: 8, head_dim: 128}\nworkload: {kind: attention}").job;
  const auto& attention = std::get<Attention>(job.model.layers.at(0).mixer);
  EXPECT_EQ(attention.heads, 32);
  EXPECT_EQ(attention.kv_heads, 8);
  EXPECT_EQ(attention.dim_v, 128);
}

TEST_F(ScenarioFile, DocumentsAreAListOrAFileBesideTheScenario) {
  const Workload listed = with_model("workload: {documents: [1K, 3K]}").job.workload;
  EXPECT_THAT(listed.documents, ElementsAre(1024, 3072));
  EXPECT_EQ(listed.context, 4096);

  scratch.write("lengths.txt", "100\n200\n");
  const Workload sampled = with_model("workload: {context: 1M, documents: lengths.txt}").job.workload;
  EXPECT_THAT(sampled.document_samples, ElementsAre(100, 200));
  EXPECT_TRUE(sampled.documents.empty());
}

TEST_F(ScenarioFile, SettingsReachThroughPresets) {
  const Job plain = with_model("cluster: dgx-h200").job;
  const Job job = with_model("cluster: dgx-h200\nsoftware: deepspeed",
                             {"cluster.nic_bandwidth=800Gb/s", "cluster.gpu.memory=96GB", "model.layers=4",
                              "software.offload=[optimizer]", "layout.ring=2", "layout.ring=4"})
                      .job;
  EXPECT_EQ(job.cluster.fabric.nic_bytes_per_s, 100e9);
  EXPECT_EQ(job.cluster.gpu.memory_bytes, 96e9);
  EXPECT_EQ(job.cluster.gpu.memory_bytes_per_s, plain.cluster.gpu.memory_bytes_per_s);
  EXPECT_EQ(job.model.layers.size(), 4);
  EXPECT_EQ(job.software.name, "deepspeed");
  EXPECT_THAT(job.software.offload, ElementsAre(Offload::optimizer));
  EXPECT_EQ(job.layout.ring, 4);
}

TEST_F(ScenarioFile, ASettingReplacesAWholeValue) {
  EXPECT_EQ(read("model: {base: gpt2, layers: 2}", {"model=llama-3.1-8b"}).job.model.layers.size(), 32);
  EXPECT_EQ(with_model("software: {zero: 3}", {"software=ideal"}).job.software.zero, 1);
  EXPECT_EQ(with_model("software: {zero: 3}", {"software.base=ideal"}).job.software.zero, 3);
  EXPECT_FALSE(with_model("layout: {ring: 8}", {"layout="}).pinned.layout);
  EXPECT_THAT(with_model("layout: {stage_layers: [1, 2]}", {"layout.stage_layers[1]=5"}).job.layout.stage_layers,
              ElementsAre(1, 5));
}

TEST_F(ScenarioFile, OnlyTheUsersOwnChoicesArePinned) {
  const Pinned preset = with_model("software: torchtitan").pinned;
  EXPECT_FALSE(preset.zero || preset.recompute || preset.chunked_loss || preset.blockwise_ffn);

  std::filesystem::create_directory(scratch.path() / "site");
  scratch.write("site/common.yaml", "base: torchtitan\nzero: 3\n");
  scratch.write("site/ours.yaml", "base: common.yaml\n");
  const Scenario own =
      with_model("software: {base: site/ours.yaml, recompute: none}", {"software.blockwise_ffn=no", "layout.ring=1"});
  EXPECT_TRUE(own.pinned.zero && own.pinned.recompute && own.pinned.blockwise_ffn && own.pinned.layout);
  EXPECT_FALSE(own.pinned.chunked_loss);
  EXPECT_THAT(own.origins.at("software.zero"), testing::EndsWith("common.yaml:2"));
  EXPECT_EQ(own.job.software.name, "ours");
}

TEST_F(ScenarioFile, LocatesALaterErrorAtTheNearestKey) {
  const Scenario scenario = with_model("layout:\n  tensor: 3\n", {"gpus=7"});
  const auto located = [&](const char* key) { return std::string(scenario.locate(KeyError(key, "bad")).what()); };
  EXPECT_THAT(located("layout.tensor"), testing::EndsWith("job.yaml:3: layout.tensor: bad"));
  EXPECT_THAT(located("layout.ring"), testing::EndsWith("job.yaml:2: layout.ring: bad"));
  EXPECT_EQ(located("gpus"), "--set gpus=7: gpus: bad");
  EXPECT_EQ(located("software.zero"), "software.zero: bad");
}

TEST_F(ScenarioFile, BadValuesNameTheirFileLineAndKey) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"layout:\n  rnig: 8", "job.yaml:3: layout.rnig: unknown key; did you mean 'ring'?"},
      {"GPUs:", "job.yaml:2: GPUs: unknown key; did you mean 'gpus'?"},
      {"gpus: 8\ngpus: 16", "job.yaml:3: gpus: repeated key; it is already set on line 2"},
      {"cluster:\n  base: dgx-h100\n  nic_bandwidth: 400", "job.yaml:4: cluster.nic_bandwidth: '400' is not a band"},
      {"software: {runtime_reserve: 3}", "job.yaml:2: software.runtime_reserve: '3' is not a size"},
      {"gpus: 1000001", "job.yaml:2: gpus: '1000001' is out of range; it must be from 1 to 1000000"},
      {"gpus: 0", "job.yaml:2: gpus: '0' is out of range"},
      {"gpus: -8", "job.yaml:2: gpus: '-8' is not"},
      {"gpus: 8.5", "job.yaml:2: gpus: '8.5' is not"},
      {"gpus: [8]", "job.yaml:2: gpus: expected a single value, found a list"},
      {"layout: {ring: 4294967304}", "job.yaml:2: layout.ring: '4294967304' is out of range"},
      {"workload: {context: 99999999999999999999}", "job.yaml:2: workload.context: '99999999999999999999' is not"},
      {"workload: {context: .nan}", "job.yaml:2: workload.context: '.nan' is not"},
      {"workload: {context: {frames: 8M, patches: 8M}}", "job.yaml:2: workload.context: frames x patches is over"},
      {"workload: {precision: fp32}", "workload.precision: 'fp32' is not one of bf16, fp16, fp8"},
      {"workload: {routing: even}", "workload.routing: 'even' is not balanced, natural or a skew"},
      {"workload: {context: 8, documents: [3, 4]}", "workload.documents: the lengths add up to 7"},
      {"workload: {documents: [3, 0]}", "workload.documents[1]: '0' is out of range"},
      {"workload: {documents: [131,072]}", "workload.documents[1]: write '072' with no leading zero"},
      {"workload: {documents: absent.txt}", "absent.txt: cannot read"},
      {"layout: {order: [ring, ring]}", "layout.order: 'ring' is listed twice"},
      {"layout: 8", "job.yaml:2: layout: expected 'key: value' entries"},
      {"software: megatorn", "did you mean 'megatron'?"},
      {"format_version: 2\nnew_key: 1", "job.yaml:2: format_version: this release reads version 1"},
      {"---\ngpus: 8", "job.yaml:3: a second YAML document"},
      {"gpus: 8\nlayout: {ring: 8", "not valid YAML"},
      {"layout:\n\tring: 8", "indent with spaces, not tabs"},
      {"gpus:\u00A08\nlayout: {}", "replace the no-break spaces"},
      {"gpus: &loop [*loop]", "job.yaml:2: gpus[0]: an alias must name a finished value"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal(text), HasSubstr(message)) << text;
  EXPECT_THAT(test::input_error_of([&] { read(""); }), HasSubstr("no model"));
  EXPECT_THAT(test::input_error_of([&] { read(","); }), HasSubstr("job.yaml:1: not valid YAML"));
}

TEST_F(ScenarioFile, SuggestsThePresetThatStartsAlike) {
  EXPECT_THAT(refusal("", {"model=llama-3-70b"}), HasSubstr("did you mean 'llama-3.1-70b'?"));
}

TEST_F(ScenarioFile, BadSettingsNameTheirOption) {
  EXPECT_THAT(refusal("", {"layout.rings=8"}), HasSubstr("--set layout.rings=8: layout.rings: unknown key"));
  EXPECT_THAT(refusal("", {"software.zero=4"}), HasSubstr("--set software.zero=4: software.zero: '4' is out of"));
  EXPECT_THAT(refusal("gpus: 8", {"gpus.each=8"}), HasSubstr("--set gpus.each=8: gpus.each: gpus is a single value"));
  EXPECT_THAT(refusal("", {"layout..ring=8"}), HasSubstr("expected a dotted key"));
  EXPECT_THAT(refusal("layout: {order: [ring]}", {"layout.order.1=data"}), HasSubstr("numbered from 0"));
}

TEST_F(ScenarioFile, RefusesBasesThatLoop) {
  scratch.write("a.yaml", "base: b.yaml\n");
  scratch.write("b.yaml", "# b\nbase: ./a.yaml\n");
  for (const std::string section : {"model", "cluster", "software"}) {
    EXPECT_THAT(refusal("", {section + "=" + (scratch.path() / "a.yaml").string()}),
                HasSubstr("b.yaml:2: base: the bases loop"));
  }
}

TEST_F(ScenarioFile, RefusesInputPastTheLimits) {
  EXPECT_THAT(refusal("gpus: " + std::string(900'000, '[')), testing::ContainsRegex("job.yaml:2: gpus.*nested over"));
  EXPECT_THAT(refusal("# " + std::string(2000, '[') + "\ngpus: 8"), HasSubstr("job.yaml:2: too many brackets"));
  EXPECT_THAT(refusal("gpus: " + std::string(20, '[') + std::string(20, ']')), HasSubstr("nested over 16 deep"));
  EXPECT_THAT(refusal(std::string(max_document_bytes, '#')), HasSubstr("larger than the limit of 1 MB"));

  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 10; ++level) {
    bomb += "a" + std::to_string(level) + ": &a" + std::to_string(level) + " [";
    for (int copy = 0; copy < 10; ++copy) bomb += "*a" + std::to_string(level - 1) + ", ";
    bomb += "]\n";
  }
  EXPECT_THAT(refusal(bomb), testing::ContainsRegex("job.yaml:[67]: a[45].*aliases expanded"));
}

TEST_F(ScenarioFile, TheResolvedScenarioNamesPresetsAndPinsEveryChoice) {
  const nlohmann::ordered_json json = scenario_json(test::shipped(), with_model("gpus: 8").job);
  EXPECT_EQ(json["format_version"], 1);
  EXPECT_EQ(json["model"], "llama-3.1-8b");
  EXPECT_EQ(json["cluster"], "dgx-h100");
  EXPECT_EQ(json["software"].dump(),
            R"({"base":"megatron","zero":1,"recompute":"none","recompute_layers":0,"recompute_modules":[],)"
            R"("compile":false,"cuda_graphs":false,"chunked_loss":false,"blockwise_ffn":false,)"
            R"("context_by_sample":false,"dispatcher":"all_to_all","overlap_tensor":true,"overlap_dispatch":false})");
  const Pinned pinned = read(json.dump()).pinned;
  EXPECT_TRUE(pinned.layout && pinned.zero && pinned.recompute && pinned.chunked_loss && pinned.blockwise_ffn);
}

TEST_F(ScenarioFile, TheResolvedScenarioNeedsNoneOfTheUsersFiles) {
  std::string lengths;
  for (int length = 100'000; length < 150'000; ++length) lengths += std::to_string(length) + "\n";
  const auto lengths_file = scratch.write("lengths.txt", lengths);
  const auto software_file = scratch.write("megatron.yaml", "base: deepspeed\nlaunch_time: 7.3us\n");
  const Job job = with_model("software: megatron.yaml\nworkload: {context: 1M, documents: lengths.txt}").job;
  std::filesystem::remove(lengths_file);
  std::filesystem::remove(software_file);

  const Job again = read(scenario_json(test::shipped(), job).dump(4)).job;
  EXPECT_EQ(again.workload.document_samples, job.workload.document_samples);
  EXPECT_EQ(again.software.launch_time_s, job.software.launch_time_s);
  EXPECT_EQ(again.software.features, job.software.features);
  EXPECT_FALSE(again.software.keeps_ring_blocks);
}

TEST_F(ScenarioFile, EveryPresetSurvivesBeingChangedAndResolved) {
  const std::map<PresetKind, std::string> changes{{PresetKind::model, "model.layers=3"},
                                                  {PresetKind::cluster, "cluster.gpu.memory=33GB"},
                                                  {PresetKind::software, "software.headroom=0.07"}};
  for (const auto& [kind, change] : changes) {
    for (const Preset& preset : test::shipped().all(kind)) {
      SCOPED_TRACE(preset.name);
      const Job job = with_model("", {name_of(kind) + "=" + preset.name, change}).job;
      const Job again = read(scenario_json(test::shipped(), job).dump()).job;
      EXPECT_EQ(scenario_json(test::shipped(), again), scenario_json(test::shipped(), job));
      EXPECT_EQ(again.model, job.model);
      EXPECT_EQ(again.cluster.gpu.memory_bytes, job.cluster.gpu.memory_bytes);
      EXPECT_EQ(again.software.headroom, job.software.headroom);
    }
  }
}

TEST(SoftwarePresets, EachHasADescriptionAndOffersItsOwnDefaults) {
  ASSERT_GE(test::shipped().all(PresetKind::software).size(), 6);
  for (const Preset& preset : test::shipped().all(PresetKind::software)) {
    const Software software = read_software(test::shipped(), Node::string(preset.name), "");
    EXPECT_NE(load_document(preset.file).at("description").text, "");
    EXPECT_THAT(software.features, testing::Contains(parse_enum<Feature>("zero_" + std::to_string(software.zero))));
  }
  EXPECT_EQ(read_software(test::shipped(), Node::string("ideal"), "").features.size(), enum_names<Feature>.size());
}

TEST(ScenarioCommands, ListShowsEveryKindOfPreset) {
  const test::Outcome text = test::shell("ringsim list");
  EXPECT_EQ(text.status, 0);
  EXPECT_THAT(text.out, testing::AllOf(HasSubstr("llama-3.1-70b"), HasSubstr("dgx-h100"), HasSubstr("torchtitan")));
  const auto json = nlohmann::ordered_json::parse(test::shell("ringsim list --json").out);
  for (const char* kind : {"models", "clusters", "gpus", "software"}) {
    ASSERT_FALSE(json.at(kind).empty()) << kind;
    for (const auto& preset : json.at(kind)) EXPECT_NE(preset.at("description"), "") << preset.at("name");
  }
}

TEST_F(ScenarioFile, AValidatorAcceptsByTheSchemaWhatRingsimAccepts) {
  scratch.write("schema.json", test::shell("ringsim schema").out);
  const auto validate = [&](const std::string& json) {
    scratch.write("job.json", json);
    return test::shell("/usr/bin/python3 -m jsonschema --instance job.json schema.json", scratch.path());
  };
  const std::string written = R"(
model: {base: deepseek-v3, output_latent: 3072, zero_computation_experts: {zero: 1, tau: 0.75}}
cluster: {base: dgx-h100, gpu: {base: h200, memory: 96GB}, nic_bandwidth: 400 Gbps, faults: [{gpu: 1, slowdown: 1.3}]}
gpus: 64
workload: {kind: Train, context: 1M, documents: {sample: [2K, 8K]}, routing: 0.3}
layout: {ring: 8, exchange: all-gather, order: [ring, tensor]}
software: {base: torchtitan, zero: 3, offload: [], launch_time: 5us})";
  for (const std::string& json :
       {json_text(parse_document(written)), scenario_json(test::shipped(), read(written).job).dump()}) {
    const test::Outcome outcome = validate(json);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
  EXPECT_THAT(validate(R"({"layout": {"rnig": 8}})").err, HasSubstr("'rnig' was unexpected"));
  EXPECT_THAT(validate(R"({"cluster": {"nic_bandwidth": 400}})").err, HasSubstr("is not valid"));
}

TEST(ScenarioCommands, EveryKeyOfTheSchemaIsInTheManual) {
  const std::string manual = test::shell("cat docs/scenarios.md docs/engines.md").out;
  const auto keys = nlohmann::ordered_json::parse(test::shell("ringsim schema").out).at("properties");
  for (const auto& section : {keys, keys["workload"]["properties"], keys["layout"]["properties"],
                              keys["software"]["anyOf"][1]["properties"]}) {
    ASSERT_FALSE(section.empty());
    for (const auto& entry : section.items()) {
      EXPECT_NE(manual.find('`' + entry.key() + '`'), std::string::npos) << entry.key();
    }
  }
}

}  // namespace
}  // namespace ringsim
