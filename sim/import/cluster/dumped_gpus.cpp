#include "sim/import/cluster/dumped_gpus.hpp"

#include <algorithm>

namespace ringsim {
namespace {

template <typename Test>
const GpuProduct* first_gpu(const std::vector<GpuProduct>& products, Test test) {
  const auto found = std::ranges::find_if(products, test);
  return found == products.end() ? nullptr : &*found;
}

const GpuProduct* same_device(const std::vector<GpuProduct>& products, const NodeDump& dump) {
  if (dump.gpu_pci_device == 0) return nullptr;
  return first_gpu(products, [&](const GpuProduct& gpu) { return gpu.id.pci_device == dump.gpu_pci_device; });
}

}  // namespace

KnownGpus::KnownGpus(const Presets& presets) : products_(gpu_products(presets)) {
  if (products_.empty()) {
    throw InputError(presets.folder(PresetKind::gpu).string() + ": no preset has a 'product' to match a dump with");
  }
}

const GpuProduct* KnownGpus::named(std::string_view preset) const {
  return first_gpu(products_, [&](const GpuProduct& gpu) { return gpu.preset == preset; });
}

const GpuProduct* KnownGpus::like(const NodeDump& dump) const {
  if (const GpuProduct* same = same_device(products_, dump)) return same;
  const int capability = compute_capability(dump);
  if (capability == 0) return nullptr;
  const auto is_of_generation = [&](const DeviceId& id) { return id.compute_capability == capability; };
  if (const auto* own = first_gpu(products_, [&](const GpuProduct& gpu) { return is_of_generation(gpu.id); })) {
    return own;
  }
  return first_gpu(products_,
                   [&](const GpuProduct& gpu) { return std::ranges::any_of(gpu.stands_in_for, is_of_generation); });
}

const GpuProduct& KnownGpus::with_nvlinks(int links) const {
  if (const auto* same = first_gpu(products_, [&](const GpuProduct& gpu) { return gpu.nvlinks == links; })) {
    return *same;
  }
  const GpuProduct* enough = first_gpu(products_, [&](const GpuProduct& gpu) { return gpu.nvlinks > links; });
  return enough != nullptr ? *enough : *std::ranges::max_element(products_, {}, &GpuProduct::nvlinks);
}

const GpuProduct* KnownGpus::with_nvlinks_and_pcie(int generation) const {
  return first_gpu(products_,
                   [&](const GpuProduct& gpu) { return gpu.nvlinks > 0 && gpu.pcie_generation == generation; });
}

std::vector<std::string> KnownGpus::clusters_with_nvlinks(int links) const {
  std::vector<std::string> clusters;
  for (const GpuProduct& gpu : products_) {
    if (gpu.nvlinks == links && std::ranges::count(clusters, gpu.cluster) == 0) clusters.push_back(gpu.cluster);
  }
  return clusters;
}

int KnownGpus::compute_capability(const NodeDump& dump) const {
  if (dump.gpu_sm != 0 || dump.gpu_pci_device == 0) return dump.gpu_sm;
  if (const GpuProduct* same = same_device(products_, dump)) return same->id.compute_capability;
  for (const GpuProduct& gpu : products_) {
    const auto other = std::ranges::find(gpu.stands_in_for, dump.gpu_pci_device, &DeviceId::pci_device);
    if (other != gpu.stands_in_for.end()) return other->compute_capability;
  }
  return 0;
}

}  // namespace ringsim
