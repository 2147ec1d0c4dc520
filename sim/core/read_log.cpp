#include "sim/core/read_log.hpp"

#include <utility>

namespace ringsim {
namespace {

thread_local ReadLog* thread_read_log = nullptr;

}  // namespace

ReadLog::ReadLog() : outer_(std::exchange(thread_read_log, this)) {}

ReadLog::~ReadLog() { thread_read_log = outer_; }

void ReadLog::add(const std::filesystem::path& file) {
  if (thread_read_log != nullptr) thread_read_log->files.push_back(file);
}

}  // namespace ringsim
