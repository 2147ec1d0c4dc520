#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "sim/ui/http_server.hpp"

namespace ringsim {

class Presets;

/// A command that the page wants run.
struct PageQuestion {
  std::vector<std::string> words;                           // {"plan"}
  std::map<std::string, std::vector<std::string>> options;  // as typed, by name
  bool is_brief = false;                                    // its report needs only what takes no further search
};

struct PageAnswer {
  std::string command_line;  // without --html
  std::string json;
};

/// What `ringsim ui` serves: the page's files, and at /ask the commands that it runs. Each runs under a FileSeal.
class Site {
 public:
  using Run = std::function<PageAnswer(const PageQuestion&, const std::stop_token&)>;

  Site(const Presets& presets, Run run);

  HttpResponse respond(const HttpRequest& request, const std::stop_token& stop) const;

 private:
  HttpResponse answer(const std::string& body, const std::stop_token& stop) const;

  Run run_;
  std::map<std::string, HttpResponse> files_;  // by target
};

}  // namespace ringsim
