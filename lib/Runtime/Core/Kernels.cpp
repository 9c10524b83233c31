#include "rlx/Runtime/Core/Kernels.h"

#include "rlx/Runtime/Core/Error.h"

namespace rlxrt {

void Kernels::add(const std::string &name, Entry kernel) {
  if (entries.contains(name))
    throw Error("the kernel '{}' is defined twice", name);
  entries[name] = std::move(kernel);
}

void Kernels::load(const std::string &path) {
  about(path, [&] {
    auto library = std::make_shared<SharedObject>(SharedObject::asFile(path));
    const RlxKernelLibrary *table =
        library->getFunction<decltype(&rlxGetKernelLibrary)>(
            "rlxGetKernelLibrary")();
    if (!table || table->version != RLX_KERNELS_VERSION)
      throw Error(
          "its kernels have version {}, but this runtime calls version {}",
          table ? table->version : 0, RLX_KERNELS_VERSION);
    for (const RlxKernel &kernel :
         std::span(table->kernels, table->numKernels)) {
      if (!kernel.name || !kernel.run)
        throw Error("a kernel lacks its name or its function");
      add(kernel.name, [kernel, library](const RlxKernelCall &call) {
        if (const char *reason = kernel.run(&call))
          throw Error("the kernel '{}' failed: {}", kernel.name, reason);
      });
    }
  });
}

const Kernels::Entry &Kernels::get(const std::string &name) const {
  auto found = entries.find(name);
  if (found == entries.end() && name.starts_with(kMeshPrefix))
    throw Error(
        "the program has collectives, and so must be loaded with a mesh");
  if (found == entries.end())
    throw Error("no kernel library has the custom op '{}'", name);
  return found->second;
}

std::vector<std::string> Kernels::getNames() const {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto &[name, entry] : entries)
    names.push_back(name);
  return names;
}

BoundKernelCall::BoundKernelCall(const KernelCall &call, const Kernels &kernels)
    : call(&call), kernel(kernels.get(call.name)), types(call.types),
      tensors(types.size()) {}

std::span<const TensorType>
BoundKernelCall::getTypes(const RlxBuffer *buffers) {
  for (size_t i = 0; i < types.size(); ++i) {
    std::vector<int64_t> &shape = types[i].shape;
    const int64_t *extents = buffers[i].dynamicExtents;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      if (call->types[i].shape[axis] == TensorType::kDynamic)
        shape[axis] = *extents++;
  }
  return types;
}

void BoundKernelCall::run(const RlxBuffer *buffers) {
  getTypes(buffers);
  for (size_t i = 0; i < types.size(); ++i) {
    const std::vector<int64_t> &shape = types[i].shape;
    // The names are literals, and so end in a NUL.
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
    tensors[i] = {buffers[i].data, types[i].element->name.data(), shape.size(),
                  shape.data()};
  }
  RlxKernelCall arguments{
      tensors.data(), call->numOperands, tensors.data() + call->numOperands,
      tensors.size() - call->numOperands, call->attributes.c_str()};
  kernel(arguments);
}

} // namespace rlxrt
