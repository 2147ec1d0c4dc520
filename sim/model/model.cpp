#include "sim/model/model.hpp"

namespace ringsim {

MatrixFormats stored_formats(const Model& model, const Layer& layer) {
  return model.layer_formats.empty() ? MatrixFormats{} : model.layer_formats[layer.formats];
}

MatrixFormats stored_outer_formats(const Model& model) {
  MatrixFormats formats = formats_of(model.quantization, std::nullopt);
  if (model.tied_embeddings) formats[Matrix::head] = formats[Matrix::embedding];
  return formats;
}

}  // namespace ringsim
