#pragma once

#include <map>

#include "python/module/runner/torch_device.hpp"
#include "validation/runner/backend.hpp"
#include "validation/runner/watchdog.hpp"

namespace ringsim::runner {

/// Hands one rank's task lists to a ringsim._torch.executor.Executor. It is made and destroyed with the GIL, and used
/// without.
class TorchBackend : public Backend {
 public:
  TorchBackend(nb::handle executor, Watchdog& watchdog);

  Device& device() override { return device_; }
  int ranks() const override { return ranks_; }
  std::vector<int> own_ranks() const override { return {rank_}; }
  bool has_collectives() const override { return has_collectives_; }

  void restart_clock() override;
  void prepare(const TaskList& tasks) override;
  PassTimes run(const std::vector<const TaskList*>& lists, Timing timing) override;

 private:
  nb::list in_python(const TaskList& tasks);
  nb::list in_python(const std::vector<Message>& messages) const;

  nb::handle executor_;
  Watchdog* watchdog_;
  TorchDevice device_;
  int rank_;
  int ranks_;
  bool has_collectives_;
  std::map<const Task*, nb::list> prepared_;  // by their first task
};

}  // namespace ringsim::runner
