#include "sim/core/system.hpp"

#ifdef __linux__
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
#else
#include <dlfcn.h>
#endif

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>

#include "sim/core/errors.hpp"

namespace ringsim {

#ifdef __linux__

// glibc's dladdr would name the file only as the caller spelt it, which a link, the PATH or a change of folder leads
// astray.
std::filesystem::path own_binary() {
  const auto here = reinterpret_cast<std::uintptr_t>(&own_binary);
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {  // "START-END ... PATH", in rising order
    if (here < std::stoull(line.substr(line.find('-') + 1), nullptr, 16)) return line.substr(line.find('/'));
  }
  throw InternalError("cannot tell where ringsim is installed: /proc/self/maps is not readable");
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void end_with_parent() { prctl(PR_SET_PDEATHSIG, SIGKILL); }

#else

std::filesystem::path own_binary() {
  Dl_info image{};
  if (dladdr(reinterpret_cast<const void*>(&own_binary), &image) == 0) {
    throw InternalError("cannot tell where ringsim is installed");
  }
  return std::filesystem::canonical(image.dli_fname);
}

int usable_cores() { return static_cast<int>(std::max(1U, std::thread::hardware_concurrency())); }

void end_with_parent() {}

#endif

void grow_heap_in_large_steps() {
#ifdef __GLIBC__
  constexpr int step_bytes = 8 << 20;
  mallopt(M_TOP_PAD, step_bytes);
  mallopt(M_MMAP_THRESHOLD, step_bytes);
  mallopt(M_TRIM_THRESHOLD, 4 * step_bytes);
  // The first step is all that a prediction needs, so it is taken now, in huge pages where the kernel allows.
  char* const start = static_cast<char*>(sbrk(0));
  void* const first = ::operator new(step_bytes / 32);
  madvise(start, static_cast<char*>(sbrk(0)) - start, MADV_HUGEPAGE);
  // What lies before the next whole one is set aside, untouched.
  constexpr std::uintptr_t huge_page_bytes = 2 << 20;
  const std::uintptr_t used = reinterpret_cast<std::uintptr_t>(first) + step_bytes / 32;
  [[maybe_unused]] static const void* const set_aside = ::operator new(huge_page_bytes - used % huge_page_bytes);
#endif
}

}  // namespace ringsim
