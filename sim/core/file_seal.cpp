#include "sim/core/file_seal.hpp"

#include <utility>

namespace ringsim {
namespace {

thread_local FileSeal* thread_seal = nullptr;

}  // namespace

FileSeal::FileSeal(Files held) : files(std::move(held)), outer_(std::exchange(thread_seal, this)) {}

FileSeal::~FileSeal() { thread_seal = outer_; }

FileSeal* FileSeal::current() { return thread_seal; }

std::filesystem::file_type file_type_of(const std::filesystem::path& path) {
  using std::filesystem::file_type;
  if (thread_seal != nullptr) return thread_seal->files.contains(path) ? file_type::regular : file_type::not_found;
  std::error_code unreachable;
  const std::filesystem::file_status status = std::filesystem::status(path, unreachable);
  return std::filesystem::exists(status) ? status.type() : file_type::not_found;
}

}  // namespace ringsim
