#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace ringsim::runner {

/// Why a rank ends.
struct Failure {
  enum Kind {
    cause,    // its own fault, such as too little memory
    symptom,  // a broken connection or a missed deadline, for which another rank may be to blame
    none      // another rank has called the roll
  };

  Kind kind = none;
  std::string text;
};

/// Lets every rank name the one at fault, which NCCL and MPI do not. A rank that fails makes a folder, and all that are
/// alive leave a note in it. A run that goes well writes nothing.
class RollCall {
 public:
  /// How often each rank must look at is_called().
  static constexpr std::chrono::milliseconds period{250};

  /// `folder` is named for this launch alone. `hosts` are by rank.
  RollCall(std::filesystem::path folder, int rank, std::vector<std::string> hosts,
           std::chrono::milliseconds patience = std::chrono::seconds(3));

  bool is_called() const;

  /// Calls tell(message) once, as soon as the cause is known or the patience is spent. Returns when the others have had
  /// the time to do so too, since a launcher ends them all with the first that exits.
  void answer(const Failure& own, const std::function<void(const std::string&)>& tell) const;

 private:
  struct Notes;

  void read_notes(Notes& notes) const;
  std::string verdict(const Notes& notes) const;
  std::string name_of_rank(int rank) const;

  std::filesystem::path folder_;
  int rank_;
  std::vector<std::string> hosts_;
  std::chrono::milliseconds patience_;
};

}  // namespace ringsim::runner
