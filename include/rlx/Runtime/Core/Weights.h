#ifndef RLX_RUNTIME_CORE_WEIGHTS_H
#define RLX_RUNTIME_CORE_WEIGHTS_H

// Which tensors bind a program's arguments, and whether they are the right
// ones.

#include "rlx/Runtime/Core/Artifact.h"
#include "rlx/Runtime/Core/Parameters.h"

namespace rlxrt {

/// The tensor that binds `argument`, by its name or else by its position.
const Parameters::Entry *findBinding(const Parameters &parameters,
                                     const Argument &argument);

/// Whether argument `position` is a weight that has been replaced by what is
/// prepared from it.
bool isReplaced(const ProgramInfo &info, size_t position);
/// Result `index` of `rlx_init`, as a weight of an artifact that stores it.
Argument describePrepared(const ProgramInfo &info, size_t index);
/// The arguments that are not replaced, and then the stored results of
/// `rlx_init`.
std::vector<Argument> getBindable(const ProgramInfo &info);

/// `Parameters::checkLeftovers`, for what the arguments leave.
std::string checkLeftovers(const Parameters &parameters,
                           std::span<const Argument> arguments);

/// A copy of `artifact` that knows the weights in `parameters` as its own. It
/// knows none if one is missing.
std::string tieWeights(Bytes artifact, const Parameters &parameters);

/// A copy of `artifact` that holds its weights and first values itself. Throws
/// if `parameters` lacks one.
std::string embedWeights(Bytes artifact, const Parameters &parameters);
/// Adds those of `artifact`, which lies in `file`, that `parameters` lacks.
void addEmbeddedWeights(const ArtifactFile &artifact,
                        const std::shared_ptr<FileContents> &file,
                        Parameters &parameters);

/// Adds the file at `path` to `parameters`, if the program needs weights or
/// first values. It was found and not asked for, so this throws if it holds
/// another program's.
void loadOwnWeights(const std::string &path, const ArtifactFile &artifact,
                    Parameters &parameters);

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_WEIGHTS_H
