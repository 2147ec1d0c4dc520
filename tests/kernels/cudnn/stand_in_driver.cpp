// A libcuda.so.1 that lets cuDNN compile kernels without a GPU. It pretends to load them, and every other call fails.
#include <dlfcn.h>

namespace {

constexpr int success = 0;
constexpr int no_device = 100;  // CUDA_ERROR_NO_DEVICE

int give_handle(void** handle) {
  static int nothing = 0;
  *handle = &nothing;
  return success;
}

int fail() { return no_device; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuDriverGetVersion(int* version) {
  *version = 13000;
  return success;
}

int cuLibraryLoadData(void** library) { return give_handle(library); }
int cuLibraryGetKernel(void** kernel) { return give_handle(kernel); }

int cuGetProcAddress_v2(const char* name, void** function, int /*version*/, unsigned long /*flags*/, int* found) {
  *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name);
  if (*function == nullptr) *function = reinterpret_cast<void*>(fail);
  if (found != nullptr) *found = success;
  return success;
}

#define FAILS(name) \
  int name() { return fail(); }
#include "failing_calls.inc"
}
// NOLINTEND(readability-identifier-naming)
