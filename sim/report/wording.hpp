#pragma once

#include <string>

#include "sim/plan/planner.hpp"

namespace ringsim {

// The phrases that every kind of report shares.

/// "Training llama-3.1-70b on dgx-h100 with megatron"
std::string describe_job(const Job& job);
/// "tensor 8 x ring 4 (zigzag, pass_kv) x data 2"; degrees of 1 are left out.
std::string describe_layout(const Job& job);
/// "TP8 CP4 PP2 EP8 DP2", without degrees of 1. CP is every GPU that splits a sequence, so where Ulysses has a part
/// it is "CP4 (Ulysses)" or "CP8 (Ulysses 2 x ring 4)". The experts lie on the GPUs of the other degrees.
std::string layout_shorthand(const Layout& layout);
/// "ZeRO 1, full recompute, chunked loss"; empty for an attention workload.
std::string describe_choices(const Job& job);

/// "NVLink", or AMD's "Infinity Fabric"
const char* scale_up_name(const Cluster& cluster);

/// "step time", "time to first token" or "time per token"
std::string step_name(WorkloadKind kind);
std::string label_of(TimePart part);
std::string label_of(MemoryItem item);
std::string label_of(Limit limit);
std::string label_of(Verdict verdict);

/// "memory" where it does not fit, and otherwise "site_link" or the JSON name of the largest part of the step.
std::string bottleneck_of(const Prediction& prediction);
/// The same for people, of a prediction that fits.
std::string describe_bottleneck(const Prediction& prediction);
/// "; 2 sites, joined by 200 GB/s with 3.92 ms of latency"; empty for one site.
std::string describe_sites(const Sites& sites);
/// What is missing, for a prediction that does not fit.
std::string describe_shortfall(const Memory& memory);
/// Why a prediction is tight.
std::string describe_tightness(const Prediction& prediction);

// Step times of different batches are no measure of each other, so side by side each names its own.

inline constexpr const char* batches_sentence = "The batches differ, so compare tokens a second, not step times.";
bool batches_differ(const std::vector<const Prediction*>& predictions);
/// "2.33 s", or with its batch "2.33 s for 512"
std::string format_step(double step_s, std::int64_t batch, bool with_batch);

std::string format_percent(double share);
std::string format_token_rate(double tokens_per_s);

/// The model's own FLOPs, as in the MFU.
double flops_per_s_per_gpu(const Prediction& prediction);
/// "412", in TFLOP/s
std::string format_tflops(double flops_per_s);
/// "3,120 tokens/s and 412 TFLOP/s a GPU"
std::string describe_gpu_rates(const Prediction& prediction);

}  // namespace ringsim
