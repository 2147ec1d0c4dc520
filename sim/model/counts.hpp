#pragma once

#include "sim/workload/layers/counts.hpp"
