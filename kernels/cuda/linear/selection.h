#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/cuda/linear/implementation.h"
#include "kernels/cuda/target.h"

// Which kernel runs a correlation: the cheapest that the plan's implementation has. Nothing here
// calls the GPU.
namespace sluice::cuda {

// The usual names, `auto` included.
std::vector<std::string> ImplementationNames();
// The names of the studies, such as `shared:tile=8`.
std::vector<std::string> StudyNames();

// By its name, or by its other one, such as `variant3`. Null for `auto`, and for an unknown name.
const Implementation* FindImplementation(std::string_view name);

// Throws kBadOption where there is no such implementation, or it cannot run this correlation.
const Implementation& Named(std::string_view name, const Correlation& correlation,
                            const Target& target);

struct Selection {
  const Implementation* implementation = nullptr;
  const Form* form = nullptr;
};

// Throws as Named does, unless the batch's implementation is `auto`.
Selection Select(const Correlation& correlation, const PassBatch& batch, const Target& target);

// The forms of `register` and `tensor`, which tests and the studies tell apart.
extern const Form kByteForm;
extern const Form kTmaForm;
extern const Form kColumnForm;
extern const Form kUnrolledForm;
extern const Form kGeneralForm;
extern const Form kTensorPlanesForm;
extern const Form kTensorBytesForm;
extern const Form kTensorSeparableForm;

}  // namespace sluice::cuda
