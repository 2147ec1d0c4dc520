#pragma once

#include "sim/scenario/hf_config/config.hpp"
