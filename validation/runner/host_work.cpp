#include "validation/runner/host_work.hpp"

#include <algorithm>

namespace ringsim::runner {
namespace {

/// As many rows from `first` as make a few megabytes, or as are left.
Slab piece_from(const Slab& slab, std::int64_t first) {
  constexpr std::int64_t piece_elements = 1 << 20;
  const Slab all_rows{slab.data, slab.type, slab.tokens * slab.batch, 1, slab.width, slab.stride};
  return all_rows.rows(first, std::clamp<std::int64_t>(piece_elements / slab.width, 1, all_rows.tokens - first));
}

}  // namespace

void HostWork::progress(const char* activity) {
  constexpr std::chrono::milliseconds between_meetings(250);
  const bool is_due = std::chrono::steady_clock::now() - met_at_ > between_meetings;
  if (is_due) meet(true);
  if (is_due || activity != activity_) watchdog_->expect(activity);
  activity_ = activity;
}

void HostWork::finish() {
  for (bool is_awaited = true; is_awaited; is_awaited = meet(false))
    watchdog_->expect("waiting for the other ranks' hosts");
  activity_ = nullptr;
}

std::vector<double> HostWork::from_all_processes(std::vector<double> own) {
  finish();
  const std::vector<double> counts = exchange_({static_cast<double>(own.size())});
  own.resize(std::ranges::max(counts));
  const std::vector<double> padded = exchange_(own);
  std::vector<double> all;
  for (std::size_t process = 0; process < counts.size(); ++process) {
    const std::span<const double> values = std::span(padded).subspan(process * own.size(), counts[process]);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

bool HostWork::meet(bool is_working) {
  const bool any_is_working = std::ranges::max(exchange_({is_working ? 1.0 : 0.0})) > 0;
  met_at_ = std::chrono::steady_clock::now();
  return any_is_working;
}

void upload_rows(Device& device, const Slab& to, HostWork& work,
                 const std::function<void(std::span<float>, std::int64_t)>& fill) {
  std::vector<float> values;
  for (std::int64_t first = 0; first < to.tokens * to.batch;) {
    work.progress("making the inputs");
    const Slab piece = piece_from(to, first);
    values.assign(piece.elements(), 0);
    for (std::int64_t i = 0; i < piece.tokens; ++i) fill(std::span(values).subspan(i * to.width, to.width), first + i);
    upload(device, piece, values);
    first += piece.tokens;
  }
}

const float* RowReader::operator[](std::int64_t row) {
  if (row < first_ || (row - first_) * slab_.width >= std::ssize(values_)) {
    first_ = row;
    values_ = download(*device_, piece_from(slab_, row));
  }
  return &values_[(row - first_) * slab_.width];
}

}  // namespace ringsim::runner
