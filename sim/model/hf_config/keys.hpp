#pragma once

#include "sim/scenario/hf_config/keys.hpp"
