// The lines of vLLM's engine at its start, and the summary of `vllm bench serve` or benchmark_serving.py.

#include "sim/import/jobs/log_readers.hpp"
#include "sim/import/jobs/python_values.hpp"

namespace ringsim {
namespace {

void read_engine_line(std::string_view line, const ValueOrigin& origin, SettingSource& settings) {
  if (const auto arguments = text_after(line, "non-default args: "))
    read_python_values(*arguments, origin, "", settings);
  if (const auto config = text_after(line, "with config: "); config && holds_text(line, "LLM engine"))
    read_python_values("(" + std::string(*config) + ")", origin, "", settings);
  if (holds_text(line, "'cudagraph_mode': <CUDAGraphMode.NONE")) settings.set("log.has_no_graphs", {"true", origin});
  if (const auto arguments = text_after(line, "Namespace(")) {
    const bool is_servers = holds_text(line, "gpu_memory_utilization=");
    if (is_servers || holds_text(line, "num_prompts="))
      read_python_values("(" + std::string(*arguments), origin, is_servers ? "" : "bench", settings);
  }
  if (holds_text(line, "Traffic request rate:"))
    settings.set_number("bench.rate_per_s", number_after(line, "rate:").value_or(0), origin);  // or inf
  if (holds_text(line, "Using ") && holds_text(line, " backend") && holds_text(line, "ttention"))
    settings.set("log.attention_backend", {std::string(line.substr(0, line.find(" backend"))), origin});
  for (const auto& [label, name] :
       {std::pair{"Chunked prefill is enabled with max_num_batched_tokens=", "max_num_batched_tokens"},
        {"Using FlashAttention version", "log.flash_version"},
        {"LLM engine (v0.", "log.minor_version"},
        {"Prefix cache hit rate:", "log.prefix_hit_percent"},
        {"Burstiness factor:", "bench.burstiness_factor"},
        {"Model loading took", "log.weights_gib"},
        {"Available KV cache memory:", "log.cache_gib"},
        {"Maximum request concurrency:", "bench.max_concurrency"}}) {
    settings.set_number(name, number_after(line, label), origin);
  }
}

void read_result_line(std::string_view line, const ValueOrigin& origin, SettingSource& settings) {
  for (const auto& [label, name] : {std::pair{"Successful requests:", "result.requests"},
                                    {"Maximum request concurrency:", "result.max_concurrency"},
                                    {"Request rate configured (RPS):", "result.rate_per_s"},
                                    {"Request throughput (req/s):", "result.requests_per_s"},
                                    {"Total input tokens:", "result.input_tokens"},
                                    {"Total generated tokens:", "result.output_tokens"},
                                    {"Output token throughput (tok/s):", "result.output_tokens_per_s"},
                                    {"Mean TPOT (ms):", "result.mean_tpot_ms"},
                                    {"Median TPOT (ms):", "result.median_tpot_ms"},
                                    {"Median ITL (ms):", "result.median_itl_ms"}}) {
    settings.set_number(name, number_after(line, label), origin);
  }
}

}  // namespace

bool read_vllm_log(const JobText& file, JobRecord& record) {
  SettingSource engine(Authority::log);
  SettingSource result(Authority::log);
  std::optional<SettingSource> measured_engine;  // if the server started again after the last benchmark
  bool is_in_result = false;
  bool has_engine = false;
  int results = 0;
  ValueOrigin origin{file.name};
  for (const std::string& line : file.lines) {
    ++origin.line;
    if (holds_text(line, "= Serving Benchmark Result =")) {
      result = SettingSource(Authority::log);
      measured_engine.reset();
      is_in_result = true;
      ++results;
    } else if (is_in_result) {
      read_result_line(line, origin, result);
      is_in_result = !holds_text(line, "==========");
    } else {
      if (holds_text(line, "non-default args: {")) {
        if (results > 0 && has_engine && !measured_engine) measured_engine = engine;
        engine = SettingSource(Authority::log);
      }
      has_engine |= holds_text(line, "LLM engine (v") || holds_text(line, "non-default args: {");
      read_engine_line(line, origin, engine);
    }
  }
  if (!has_engine && results == 0) return false;
  if (results > 1) record.notes.push_back(file.name + " holds several benchmarks. The last is imported.");
  record.settings.add(std::move(measured_engine ? *measured_engine : engine));
  record.settings.add(std::move(result));
  return true;
}

}  // namespace ringsim
