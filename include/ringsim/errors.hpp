#pragma once

#include <stdexcept>

#include "ringsim/export.hpp"

namespace ringsim {

/// The user's mistake: the message says where it is and what to do. The programs exit with status 2.
class RINGSIM_API InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A bug in ringsim, or a broken installation.
class RINGSIM_API InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// A call ended early because Control::stop asked it to.
class RINGSIM_API Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

}  // namespace ringsim
