#include "sim/model/matrices.hpp"

#include <cmath>

#include "sim/model/counts.hpp"

namespace ringsim {
namespace {

void list_attention(std::vector<MatrixSize>& sizes, std::int64_t hidden, const Attention& attention) {
  const std::int64_t heads = attention.heads;
  std::int64_t query_inputs = hidden;
  if (const auto& latent = attention.latent) {
    if (latent->q_rank > 0) query_inputs = latent->q_rank;
    sizes.push_back({Matrix::query_latent, hidden, latent->q_rank});
    sizes.push_back({Matrix::kv_latent, hidden, latent->kv_rank + latent->rope_dim});
    sizes.push_back(
        {Matrix::kv_expansion, latent->kv_rank, heads * (attention.dim_qk - latent->rope_dim + attention.dim_v)});
  } else {
    sizes.push_back({Matrix::key, hidden, std::int64_t{attention.kv_heads} * attention.dim_qk});
    sizes.push_back({Matrix::value, hidden, std::int64_t{attention.kv_heads} * attention.dim_v});
  }
  sizes.push_back({Matrix::query, query_inputs, heads * attention.dim_qk});
  sizes.push_back(
      {Matrix::output, heads * attention.dim_v, attention.output_latent > 0 ? attention.output_latent : hidden});
  sizes.push_back({Matrix::output, attention.output_latent, hidden});
}

void list_mamba(std::vector<MatrixSize>& sizes, std::int64_t hidden, const Mamba& mamba) {
  const std::int64_t selection = mamba.version == 2 ? std::int64_t{2} * mamba.groups * mamba.state + mamba.heads : 0;
  sizes.push_back({Matrix::mamba_input, hidden, std::int64_t{2} * mamba.inner + selection});
  sizes.push_back({Matrix::mamba_output, mamba.inner, hidden});
  if (mamba.version == 2) return;
  sizes.push_back({Matrix::mamba_selection, mamba.inner, mamba.step_rank + 2 * mamba.state});
  sizes.push_back({Matrix::mamba_step, mamba.step_rank, mamba.inner});
}

std::vector<MatrixSize> without_empty(std::vector<MatrixSize> sizes) {
  std::erase_if(sizes, [](const MatrixSize& size) { return size.weights() == 0; });
  return sizes;
}

double bytes_saved(const std::vector<MatrixSize>& sizes, const MatrixFormats& formats) {
  double bits = 0;
  for (const MatrixSize& size : sizes) bits += size.weights() * (WeightFormat{}.bits - formats[size.matrix].bits);
  return bits / 8;
}

}  // namespace

std::vector<MatrixSize> matrices_of(const Model& model, const Layer& layer) {
  std::vector<MatrixSize> sizes;
  const auto list_ffn = [&](Matrix up, Matrix down, std::int64_t width, bool gated, int experts) {
    sizes.push_back({up, model.hidden, (gated ? 2 : 1) * width, experts});
    sizes.push_back({down, width, model.hidden, experts});
  };
  if (const auto* attention = std::get_if<Attention>(&layer.mixer)) list_attention(sizes, model.hidden, *attention);
  if (const auto* mamba = std::get_if<Mamba>(&layer.mixer)) list_mamba(sizes, model.hidden, *mamba);
  if (const auto* ffn = std::get_if<DenseFfn>(&layer.feed_forward)) {
    list_ffn(Matrix::ffn_up, Matrix::ffn_down, ffn->width, ffn->gated, 0);
  } else if (const auto* moe = std::get_if<Moe>(&layer.feed_forward)) {
    list_ffn(Matrix::shared_up, Matrix::shared_down, moe->shared_width, moe->gated, 0);
    list_ffn(Matrix::experts_up, Matrix::experts_down, moe->width, moe->gated, moe->experts);
  }
  return without_empty(std::move(sizes));
}

std::vector<MatrixSize> outer_matrices(const Model& model) {
  return without_empty({{Matrix::embedding, model.hidden, model.vocab},
                        {Matrix::head, model.hidden, model.tied_embeddings ? 0 : model.vocab}});
}

MatrixFormats stored_formats(const Model& model, const Layer& layer) {
  return model.layer_formats.empty() ? MatrixFormats{} : model.layer_formats[layer.formats];
}

MatrixFormats stored_outer_formats(const Model& model) {
  MatrixFormats formats = formats_of(model.quantization, std::nullopt);
  if (model.tied_embeddings) formats[Matrix::head] = formats[Matrix::embedding];
  return formats;
}

std::int64_t stored_weight_bytes(const Model& model) {
  double saved = bytes_saved(outer_matrices(model), stored_outer_formats(model));
  for (const Layer& layer : model.layers) saved += bytes_saved(matrices_of(model, layer), stored_formats(model, layer));
  return 2 * parameters(model) - std::llround(saved);
}

}  // namespace ringsim
