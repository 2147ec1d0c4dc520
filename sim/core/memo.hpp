#pragma once

#include <any>
#include <map>
#include <memory>
#include <mutex>
#include <typeindex>

namespace ringsim {

/// What the copies of one value have worked out, for as long as any of them lives. The copies may have changed since,
/// so each entry must check that it still serves the one that asks.
class Memo {
 public:
  /// Calls `use` with the entry of that type, which starts empty, while other threads wait.
  template <typename Entry, typename Use>
  auto with(Use use) const {
    const std::scoped_lock lock(shared_->mutex);
    std::any& entry = shared_->entries[typeid(Entry)];
    return use(entry.has_value() ? std::any_cast<Entry&>(entry) : entry.emplace<Entry>());
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::map<std::type_index, std::any> entries;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace ringsim
