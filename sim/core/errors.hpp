#pragma once

#include <string>
#include <utility>

#include "ringsim/errors.hpp"

namespace ringsim {

/// A bad value found after reading, by code that knows its dotted key but not the file. Scenario::locate adds that.
class KeyError : public InputError {
 public:
  KeyError(std::string key, const std::string& problem) : InputError(key + ": " + problem), key_(std::move(key)) {}
  const std::string& key() const { return key_; }

 private:
  std::string key_;
};

}  // namespace ringsim
