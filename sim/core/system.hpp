#pragma once

// All that needs more than POSIX.

#include <filesystem>

namespace ringsim {

/// The program or library that holds this code, with links resolved.
std::filesystem::path own_binary();

/// Those that this process may run on, which under Slurm are fewer than the node has.
int usable_cores();

/// Has the calling process killed when its parent ends. Only Linux can; elsewhere a child must notice by itself.
void end_with_parent();

/// For a program, not a library. By default glibc hands pages back and faults them in again, which takes a tenth of a
/// short command's time.
void grow_heap_in_large_steps();

}  // namespace ringsim
