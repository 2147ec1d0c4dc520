// answers forward|backward|threads: prints the JSON of some jobs, which must not depend on how they were run.

#include <ringsim/ringsim.hpp>

#include <array>
#include <future>
#include <iostream>
#include <string>

namespace {

struct Question {
  const char* scenario;
  bool exact = false;
};

constexpr std::array questions{
    Question{"{model: llama-3.1-8b, gpus: 16, workload: {context: 64K}}"},
    Question{"{model: gpt2, gpus: 8, workload: {context: 1K, batch: 8}, layout: {tensor: 2, pipeline: 2}}", true},
    Question{"{model: llama-3.1-8b, gpus: 32, cluster: {base: dgx-h100, nics_per_node: 2}, "
             "workload: {kind: attention, context: 64K}, layout: {ring: 32, inner_ring: 4}}"},
    Question{
        "{model: llama-3.1-8b, gpus: 8, cluster: pcie-l40s, workload: {context: 8K}, layout: {ring: 4, tensor: 2}}"},
    Question{"{model: gpt2, gpus: 4, cluster: pcie-l40s, workload: {context: 4K}, layout: {ring: 4}}", true},
    // Samples of the same size and sum, which a careless cache would take for each other.
    Question{"{model: gpt2, gpus: 4, workload: {context: 32K, documents: {sample: [1K, 8K, 15K]}}, layout: {ring: 4}}"},
    Question{"{model: gpt2, gpus: 4, workload: {context: 32K, documents: {sample: [2K, 7K, 15K]}}, layout: {ring: 4}}"},
    Question{"{model: gpt2, gpus: 4, workload: {context: 8K, documents: {sample: [1K, 8K, 15K]}}, layout: {ring: 4}}"},
    Question{"{model: mixtral-8x7b, gpus: 16, workload: {context: 4K}, layout: {expert: 8}}"},
};

using Answers = std::array<std::string, questions.size()>;

Answers answers(const ringsim::Workspace& workspace, bool backward) {
  Answers found;
  for (std::size_t turn = 0; turn < questions.size(); ++turn) {
    const std::size_t index = backward ? questions.size() - 1 - turn : turn;
    const Question& question = questions.at(index);
    found.at(index) = workspace.predict(workspace.load_text(question.scenario), {.exact = question.exact}).json();
  }
  return found;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string order = argc == 2 ? argv[1] : "forward";
  const ringsim::Workspace workspace;
  Answers found;
  if (order == "threads") {
    auto forward = std::async(std::launch::async, answers, workspace, false);
    auto backward = std::async(std::launch::async, answers, workspace, true);
    found = forward.get();
    // The last run is on a thread that did not make SimGrid's engine, after the one that did has ended.
    if (backward.get() != found || answers(ringsim::Workspace(), true) != found) {
      std::cerr << "the threads' answers differ\n";
      return 1;
    }
  } else {
    found = answers(workspace, order == "backward");
  }
  for (const std::string& json : found) std::cout << json;
}
