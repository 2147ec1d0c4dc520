#include "validation/runner/roll_call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <thread>
#include <utility>

#include "sim/core/errors.hpp"
#include "sim/core/files.hpp"

namespace ringsim::runner {
namespace {

constexpr std::array<std::string_view, 3> note_endings{".cause", ".symptom", ".alive"};  // by Failure::Kind

}  // namespace

struct RollCall::Notes {
  std::vector<bool> answered;  // by rank
  std::string cause, symptom;  // the first of each that was seen
};

RollCall::RollCall(std::filesystem::path folder, int rank, std::vector<std::string> hosts,
                   std::chrono::milliseconds patience)
    : folder_(std::move(folder)), rank_(rank), hosts_(std::move(hosts)), patience_(patience) {}

bool RollCall::is_called() const {
  std::error_code unreadable;
  return std::filesystem::exists(folder_, unreadable);
}

void RollCall::answer(const Failure& own, const std::function<void(const std::string&)>& tell) const {
  bool has_told = false;
  const auto tell_once = [&](const std::string& message) {
    if (!std::exchange(has_told, true)) tell(message);
  };
  if (own.kind == Failure::cause) tell_once(own.text);

  const std::filesystem::path note = folder_ / fmt::format("{}{}", rank_, note_endings[own.kind]);
  std::error_code ignored;
  std::filesystem::create_directory(folder_, ignored);
  try {
    write_file(note, own.text);
  } catch (const InputError&) {
    return tell_once(own.kind == Failure::none ? "another rank has failed" : own.text);
  }

  Notes notes{std::vector<bool>(hosts_.size()), "", own.text};
  const auto deadline = std::chrono::steady_clock::now() + patience_;
  do {
    std::this_thread::sleep_for(period / 4);
    read_notes(notes);
    if (!notes.cause.empty()) tell_once(notes.cause);
  } while (std::ranges::count(notes.answered, false) > 0 && std::chrono::steady_clock::now() < deadline);
  tell_once(verdict(notes));

  std::this_thread::sleep_for(2 * period);
  std::filesystem::remove(note, ignored);
  std::filesystem::remove(folder_, ignored);  // the last rank succeeds
}

void RollCall::read_notes(Notes& notes) const {
  std::error_code unreadable;
  for (const std::filesystem::path& note : std::filesystem::directory_iterator(folder_, unreadable)) {
    const std::string name = note.filename().string();
    std::size_t rank = hosts_.size();
    const std::string_view ending = std::from_chars(name.data(), name.data() + name.size(), rank).ptr;
    if (rank >= hosts_.size() || std::ranges::count(note_endings, ending) == 0) continue;
    notes.answered[rank] = true;
    const bool is_cause = ending == note_endings[Failure::cause];
    std::string& first = is_cause ? notes.cause : notes.symptom;
    if (ending == note_endings[Failure::none] || !first.empty()) continue;
    try {
      first = fmt::format("{} {}: {}", name_of_rank(rank), is_cause ? "failed" : "gave up", read_text_file(note));
    } catch (const InputError&) {
      first = name_of_rank(rank) + " has ended";
    }
  }
}

std::string RollCall::verdict(const Notes& notes) const {
  const std::string symptom = notes.symptom.empty() ? "another rank has failed" : notes.symptom;
  const std::int64_t silent = std::ranges::count(notes.answered, false);
  if (silent == 0) return symptom + ". All ranks are alive";
  const int first = std::find(notes.answered.begin(), notes.answered.end(), false) - notes.answered.begin();
  return fmt::format("{} does not answer{}, so it is dead or frozen; {}", name_of_rank(first),
                     silent > 1 ? fmt::format(" (nor do {} more)", silent - 1) : "", symptom);
}

std::string RollCall::name_of_rank(int rank) const { return fmt::format("rank {} on {}", rank, hosts_[rank]); }

}  // namespace ringsim::runner
