#include "sim/scenario/import_marks_field.hpp"

#include <algorithm>

#include "sim/workload/import_marks.hpp"

namespace ringsim {
namespace {

Field<Job> import_marks_field(std::string key, std::string help, std::vector<std::string> ImportMarks::* list) {
  const Format<std::vector<std::string>> format = as::list(as::text());
  return {std::move(key), std::move(help), format.schema,
          [=](const Node& node, Job& job) {
            constexpr std::size_t max_marks = 200;
            ImportMarks marks = job.import_marks ? *job.import_marks : ImportMarks{};
            marks.*list = format.read(node);
            if ((marks.*list).size() > max_marks) throw node.error("over 200 items");
            job.import_marks = std::make_shared<const ImportMarks>(std::move(marks));
          },
          [=](const Job& job) {
            return job.import_marks && !(*job.import_marks.*list).empty() ? format.write(*job.import_marks.*list)
                                                                          : Node();
          }};
}

}  // namespace

Field<Job> assumed_field() {
  return import_marks_field("assumed", "dotted keys that an import had to guess; results name them",
                            &ImportMarks::assumed);
}

Field<Job> not_modelled_field() {
  return import_marks_field("not_modelled", "the real job's settings that ringsim lacks; results name them",
                            &ImportMarks::not_modelled);
}

bool replaces_key(const Setting& setting, const std::string& key) {
  return (key + ".").starts_with(setting.key + ".") || setting.key == key + ".base" ||
         (key == "workload.batch" && setting.key == "workload.batch_tokens");
}

void drop_replaced_assumptions(Job& job, const std::vector<Setting>& settings) {
  if (!job.import_marks) return;
  ImportMarks marks = *job.import_marks;
  for (const Setting& setting : settings)
    std::erase_if(marks.assumed, [&](const std::string& key) { return replaces_key(setting, key); });
  job.import_marks = std::make_shared<const ImportMarks>(std::move(marks));
}

}  // namespace ringsim
