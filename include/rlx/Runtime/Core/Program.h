#ifndef RLX_RUNTIME_CORE_PROGRAM_H
#define RLX_RUNTIME_CORE_PROGRAM_H

#include "rlx/Runtime/ABI.h"
#include "rlx/Runtime/Core/Device.h"
#include "rlx/Runtime/Core/Kernels.h"
#include "rlx/Runtime/Core/Parameters.h"
#include "rlx/Runtime/Core/Prepared.h"
#include "rlx/Runtime/Core/SharedObject.h"
#include "rlx/Runtime/Core/ThreadPool.h"

#include <functional>

namespace rlxrt {

/// An artifact that is loaded, with its weights bound and prepared. It does not
/// change after that, so any number of sessions may run it at once. It keeps a
/// copy of all that calls read, and so no longer depends on any file.
class Program {
public:
  /// Runs the code of an artifact that is not native, as `rlx_main` would.
  using Interpreter = void (*)(const void *code, size_t size, RlxContext *,
                               const RlxBuffer *);

  /// `parameters` must have every weight that is not in the file, and may also
  /// have other arguments.
  /// `kernels` must have every opaque op. `pool` is used only here.
  Program(const std::shared_ptr<FileContents> &file, Parameters parameters,
          ThreadPool &pool, const Kernels &kernels = {},
          Interpreter interpreter = nullptr,
          const DeviceOpener &openDevice = nullptr,
          std::optional<int> gpu = std::nullopt);

  const ProgramInfo &getInfo() const { return artifact.info; }
  /// Null for a program of the host alone.
  Device *getDevice() const { return device.get(); }
  /// The positions of the arguments that each call must be given.
  const std::vector<size_t> &getInputPositions() const {
    return inputPositions;
  }
  const Argument &getInput(size_t index) const {
    return getInfo().arguments[inputPositions[index]];
  }

  /// A state that no parameter binds.
  struct StateSlot {
    size_t input, result;
    /// If the parameters had none, it has no element type.
    SharedTensor firstValue;
    bool isZero;
  };
  /// In the order of the inputs.
  const std::vector<StateSlot> &getStates() const { return states; }

  /// Null unless the weights were prepared on the host.
  std::shared_ptr<const Prepared> getPrepared() const { return prepared; }
  /// Before any session is made: see `Prepared::share`.
  void sharePrepared(std::span<const std::weak_ptr<const Prepared>> others);

  /// These throw unless a call takes `count` inputs, and unless input `index`
  /// can have the type `given`.
  void checkInputCount(size_t count) const;
  void checkInput(size_t index, const TensorType &given) const;

private:
  friend class Session;

  void checkPlace(const Argument &argument, const TensorView &tensor) const;
  void bindArguments(const Parameters &parameters);
  void findStates(const Parameters &parameters);
  bool isReadByCalls(size_t buffer) const;
  void copyWhatCallsRead(const std::shared_ptr<FileContents> &file);
  void prepareWeights(const FileContents &file, ThreadPool &pool);
  void readPrepared(const Parameters &parameters);
  void prepareOnDevice(const FileContents &file, ThreadPool &pool);

  /// Once it is loaded, only its `info` and its code may be read.
  Artifact artifact;
  Buffer copies;
  std::optional<SharedObject> code;
  std::function<void(RlxContext *, const RlxBuffer *)> main;

  /// What the entry points are passed, with gaps for the inputs.
  std::vector<RlxBuffer> buffers;
  /// For each argument; empty for the inputs.
  struct Binding {
    Parameters::Entry entry;
    std::vector<int64_t> dynamicExtents;
  };
  std::vector<Binding> bindings;
  std::vector<size_t> inputPositions;
  std::vector<StateSlot> states;
  std::vector<BoundKernelCall> kernelCalls;
  std::shared_ptr<Prepared> prepared;
  /// For a GPU: the weights, the constants and what is prepared from them.
  std::shared_ptr<Device> device;
  std::vector<DeviceBuffer> resident;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_PROGRAM_H
