#include "sim/ui/site.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <utility>

#include "sim/core/file_seal.hpp"
#include "sim/core/files.hpp"
#include "sim/core/installation.hpp"
#include "sim/core/units.hpp"
#include "sim/report/html/assets.hpp"
#include "sim/report/text/preset_list.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {
namespace {

using PageJson = nlohmann::ordered_json;

const std::map<std::string, std::string>& content_types() {
  static const std::map<std::string, std::string> types{{".html", "text/html; charset=utf-8"},
                                                        {".css", "text/css; charset=utf-8"},
                                                        {".js", "text/javascript; charset=utf-8"}};
  return types;
}

/// {"command": ["run"], "options": {"--model": ["m.json"]}, "files": {"m.json": "..."}, "brief": true}
std::pair<PageQuestion, FileSeal::Files> read_question(const std::string& body) {
  const auto limit_depth = [](int depth, PageJson::parse_event_t /*event*/, PageJson& /*value*/) {
    if (depth > 3) throw InputError("the question is nested too deeply");
    return true;
  };
  try {
    const PageJson given = PageJson::parse(body, limit_depth);
    PageQuestion question;
    given.at("command").get_to(question.words);
    given.at("options").get_to(question.options);
    question.is_brief = given.value("brief", false);
    const auto files = given.value("files", std::map<std::string, std::string>{});
    return {std::move(question), FileSeal::Files(files.begin(), files.end())};
  } catch (const PageJson::exception& problem) {
    throw InputError(std::string("this is not a question of the page's: ") + problem.what());
  }
}

/// As `ringsim list` gives them, and each cluster with the links that the page's sliders start from.
std::string presets_for_page(const Presets& presets) {
  PageJson listed = PageJson::parse(preset_list_json(presets));
  for (PageJson& entry : listed["clusters"]) {
    const Fabric fabric = cluster_from_settings(presets, {named_setting("cluster", entry["name"])}).fabric;
    if (fabric.nvlink_bytes_per_s > 0) entry["nvlink"] = exact_bandwidth(fabric.nvlink_bytes_per_s);
    if (fabric.network == NetworkKind::none) continue;
    entry["nic"] = fmt::format("{:g}Gb/s", fabric.nic_bytes_per_s * 8 / 1e9);
    entry["oversubscription"] = fmt::format("{:g}", fabric.oversubscription);
  }
  return listed.dump();
}

}  // namespace

Site::Site(const Presets& presets, Run run) : run_(std::move(run)) {
  const auto add = [&](const std::filesystem::path& name, std::string text) {
    files_["/" + name.string()] = {200, content_types().at(name.extension().string()), std::move(text)};
  };
  for (const auto& entry : std::filesystem::directory_iterator(installed_data_dir() / "ui")) {
    if (content_types().contains(entry.path().extension().string()))
      add(entry.path().filename(), read_text_file(entry.path()));
  }
  add("report.css", page_style);
  add("report.js", page_script);
  add("chart.min.js", std::string("/*\n") + chartjs_license + "*/\n" + chartjs_script);
  files_["/presets.json"] = {200, "application/json", presets_for_page(presets)};
  files_["/"] = files_.at("/index.html");
}

HttpResponse Site::respond(const HttpRequest& request, const std::stop_token& stop) const {
  if (request.target == "/ask")
    return request.method == "POST" ? answer(request.body, stop) : http_error(405, "use POST");
  const auto file = files_.find(request.target.substr(0, request.target.find('?')));
  if (file == files_.end()) return http_error(404, "there is no such page");
  return request.method == "GET" ? file->second : http_error(405, "use GET");
}

HttpResponse Site::answer(const std::string& body, const std::stop_token& stop) const {
  try {
    auto [question, files] = read_question(body);
    FileSeal seal(std::move(files));
    const PageAnswer found = run_(question, stop);
    const PageJson result = PageJson::parse(found.json);
    PageJson reply{{"command", found.command_line}, {"result", result}};
    for (const std::string& name : question.options["--html"]) reply["report"] = seal.files[name];
    for (const std::string& name : question.options["--csv"]) reply["csv"] = seal.files[name];
    if (result.contains("scenario") && result["scenario"].is_object())
      reply["yaml"] = yaml_of(parse_document(result["scenario"].dump()));
    return {200, "application/json", reply.dump(-1, ' ', false, PageJson::error_handler_t::replace)};
  } catch (const InputError& error) {
    return http_error(422, error.what());
  }
}

}  // namespace ringsim
