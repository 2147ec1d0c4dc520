#include "sim/api/states.hpp"
#include "sim/report/kernel_calibration_report.hpp"
#include "sim/report/nccl_calibration_report.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {
namespace {

KernelCalibrationReport report_on(const GpuCalibration& fit, const std::string& saved_as) {
  return {fit.calibration, fit.kind, fit.base, saved_as};
}

}  // namespace

GpuProfile Workspace::calibrate_kernels(const KernelTimingFiles& timings, const GpuFitRequest& request,
                                        const Control& control) const {
  const ProfileKind kind = request.model_only ? ProfileKind::model_only : ProfileKind::exact;
  detail::GpuProfileState result{
      calibrate_gpu(*state()->presets(), timings, request.base, kind, state()->runtime(control))};
  result.fit.calibration.gpu.name = request.name;
  result.yaml = gpu_profile_yaml(result.fit.calibration.gpu);
  return GpuProfile(detail::shared(std::move(result)));
}

std::vector<GpuProfile::Family> GpuProfile::families() const {
  std::vector<Family> families;
  for (const FamilyCalibration& one : state()->fit.calibration.families) {
    families.push_back({name_of(one.family), one.rows, one.against_base});
    if (one.held_out) families.back().held_out_median_error = one.held_out->median;
  }
  return families;
}

const std::string& GpuProfile::yaml() const { return state()->yaml; }

std::string GpuProfile::text(const std::string& saved_as) const {
  return kernel_calibration_text(report_on(state()->fit, saved_as));
}

std::string GpuProfile::json(const std::string& saved_as) const {
  return kernel_calibration_json(report_on(state()->fit, saved_as));
}

ClusterProfile Workspace::calibrate_nccl(const std::vector<NcclLogFile>& logs, const ClusterFitRequest& request,
                                         const Control& control) const {
  if (logs.empty()) throw InputError("give one or more nccl-tests logs");
  const detail::SharedPresets presets = state()->presets();
  NcclCalibration calibration =
      logs_on_cluster(cluster_from_settings(*presets, request.cluster), logs, request.fit_bandwidths);
  std::string untold;
  for (const std::string& note : calibration.notes) {
    if (request.on_note) {
      request.on_note(note);
    } else {
      untold += "\n" + note;
    }
  }
  if (calibration.runs.empty()) {
    throw InputError("no table is left to use" + (request.on_note ? "; the notes above say why" : ":" + untold));
  }
  if (request.fit) fit_cluster(calibration, state()->runtime(control));
  return ClusterProfile(detail::shared(detail::ClusterProfileState{presets, std::move(calibration)}));
}

std::optional<double> ClusterProfile::median_error() const { return median_large_row_error(state()->calibration); }
const std::vector<std::string>& ClusterProfile::notes() const { return state()->calibration.notes; }

std::string ClusterProfile::yaml() const {
  detail::require_requested(state()->calibration.is_fitted, "ClusterFitRequest::fit");
  return fitted_cluster_yaml(*state()->presets, state()->calibration);
}

std::string ClusterProfile::text() const { return nccl_calibration_text(state()->calibration); }
std::string ClusterProfile::json() const { return nccl_calibration_json(state()->calibration); }

}  // namespace ringsim
