#include "sim/scenario/presets/gpu_products.hpp"

#include <algorithm>
#include <charconv>

#include "sim/scenario/document/fields.hpp"

namespace ringsim {
namespace {

int parse_pci_device(const std::string& text) {
  std::uint16_t id = 0;
  const char* const end = text.data() + text.size();
  if (text.starts_with("0x") && std::from_chars(text.data() + 2, end, id, 16).ptr == end && id > 0) return id;
  throw InputError("expected a PCI device id such as 0x2330");
}

const Fields<DeviceId>& device_id_fields() {
  static const Fields<DeviceId> fields{
      {"pci_device", "as lspci and NCCL's XML give it", as::text().schema,
       [](const Node& node, DeviceId& id) { id.pci_device = node.parse(parse_pci_device); }},
      {"compute_capability", "as in 90", &DeviceId::compute_capability, as::integer(1, 10'000)},
  };
  return fields;
}

const Fields<GpuProduct>& gpu_product_fields() {
  using P = GpuProduct;
  static const Fields<GpuProduct> fields{
      {"cluster", "the preset that is built of it", &P::cluster, as::text()},
      {"memory_gb", "on its label", &P::memory_gb, as::integer(1, 1 << 20)},
      nested("id", "what dumps say of it", &P::id, device_id_fields()),
      {"stands_in_for", "the ids of GPUs that have no preset", &P::stands_in_for,
       as::list(as::record(device_id_fields()))},
      {"nvlinks", "of one GPU", &P::nvlinks, as::integer(0, 1024)},
      {"bandwidth_per_nvlink", "in one direction", &P::bytes_per_s_per_nvlink, as::bandwidth()},
      {"nvlink_domain_gpus", "the most that its maker's systems join", &P::nvlink_domain_gpus, as::integer(1, 1 << 20)},
      {"pcie_generation", "of its link to the host", &P::pcie_generation, as::integer(1, 100)},
  };
  return fields;
}

/// Parts of a device's name, in lower case.
struct DriverName {
  std::vector<std::string> has;
  std::vector<std::string> lacks;
};

/// The letters of the device's name that the preset accounts for; 0 if it is of another device.
std::size_t matched_letters(const Node& driver_name, const std::string& device) {
  static const Fields<DriverName> fields{{"has", "all of these", &DriverName::has, as::list(as::text())},
                                         {"lacks", "each of these", &DriverName::lacks, as::list(as::text())}};
  // These mark a part with other clocks, SM counts or memory than its namesake, so only a preset that has them matches.
  DriverName name;
  read_fields(driver_name, fields, name);
  for (const char* variant : {"pcie", "nvl", "mig", "rtx"}) {
    if (std::ranges::count(name.has, variant, lower_case) == 0) name.lacks.emplace_back(variant);
  }
  const auto is_in_device = [&](const std::string& part) { return device.find(lower_case(part)) != std::string::npos; };
  if (!std::ranges::all_of(name.has, is_in_device) || std::ranges::any_of(name.lacks, is_in_device)) return 0;
  std::size_t letters = 0;
  for (const std::string& part : name.has) letters += part.size();
  return letters;
}

}  // namespace

std::optional<GpuProduct> gpu_product_of(const Presets& presets, const Preset& gpu) {
  const Node* keys = presets.document(gpu.file).find("product");
  if (keys == nullptr) return std::nullopt;
  GpuProduct product{gpu.name};
  read_fields(*keys, gpu_product_fields(), product);
  if (product.cluster.empty()) throw keys->error("the key 'cluster' is missing");
  if (product.nvlinks > 0 && (product.bytes_per_s_per_nvlink == 0 || product.nvlink_domain_gpus == 0)) {
    throw keys->error("a GPU with nvlinks needs bandwidth_per_nvlink and nvlink_domain_gpus");
  }
  return product;
}

std::vector<GpuProduct> gpu_products(const Presets& presets) {
  std::vector<GpuProduct> products;
  for (const Preset& gpu : presets.all(PresetKind::gpu)) {
    if (auto product = gpu_product_of(presets, gpu)) products.push_back(std::move(*product));
  }
  std::ranges::stable_sort(products, {}, [](const GpuProduct& product) { return product.id.compute_capability; });
  return products;
}

std::string gpu_preset_for_device(const Presets& presets, std::string_view device) {
  std::string closest;
  std::size_t most_letters = 0;  // so that a GB200 is no B200
  for (const Preset& gpu : presets.all(PresetKind::gpu)) {
    const Node* driver_name = presets.document(gpu.file).find("driver_name");
    const std::size_t letters = driver_name == nullptr ? 0 : matched_letters(*driver_name, lower_case(device));
    if (letters <= most_letters) continue;
    most_letters = letters;
    closest = gpu.name;
  }
  return closest;
}

}  // namespace ringsim
