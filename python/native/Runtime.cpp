// `rlx._runtime`, which loads no LLVM.

#include "Binding.h"

#include <nanobind/ndarray.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstring>
#include <span>
#include <vector>

using namespace rlxpy;
using Program = Owned<RlxProgram, rlxProgramDestroy>;

namespace {

/// Tells whether arrays have changed, at a small part of the cost of reading
/// them. Of a large one it reads evenly spread samples.
class Watch {
public:
  explicit Watch(const nb::list &objects) {
    for (nb::handle object : objects)
      arrays.push_back(nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(
          object, /*convert=*/false));
    first = getHash();
  }

  bool hasChanged() const { return getHash() != first; }

private:
  uint64_t getHash() const {
    constexpr size_t maxWhole = 1 << 16, numSamples = 256;
    uint64_t hash = 0;
    for (const auto &array : arrays) {
      std::span bytes(static_cast<const std::byte *>(array.data()),
                      array.nbytes());
      std::array<uint64_t, numSamples> samples{};
      if (bytes.size() > maxWhole) {
        // An odd step does not stay in one column.
        size_t step = (bytes.size() / sizeof(uint64_t) / numSamples - 1) | 1;
        for (size_t i = 0; i < numSamples; ++i)
          std::memcpy(&samples[i], &bytes[i * step * sizeof(uint64_t)],
                      sizeof(uint64_t));
        bytes = std::as_bytes(std::span(samples));
      }
      hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
    }
    return hash;
  }

  std::vector<nb::ndarray<nb::ro, nb::c_contig>> arrays;
  uint64_t first;
};

} // namespace

/// A NumPy array of unsigned integers with the memory of a DLPack tensor, and
/// DLPack's code of its element type.
static nb::tuple viewDLPack(nb::handle object) {
  using Foreign = nb::ndarray<nb::device::cpu>;
  auto given = nb::cast<Foreign>(object, /*convert=*/false);
  nb::dlpack::dtype dtype = given.dtype();
  uint8_t code = dtype.code;
  if (code != static_cast<uint8_t>(nb::dlpack::dtype_code::Complex))
    dtype.code = static_cast<uint8_t>(nb::dlpack::dtype_code::UInt);
  nb::capsule owner(new Foreign(given), [](void *held) noexcept {
    delete static_cast<Foreign *>(held);
  });
  std::vector<size_t> shape(given.shape_ptr(),
                            given.shape_ptr() + given.ndim());
  return nb::make_tuple(nb::ndarray<nb::numpy>(given.data(), shape.size(),
                                               shape.data(), owner,
                                               given.stride_ptr(), dtype),
                        code);
}

static void bindLoader(nb::module_ &module) {
  nb::class_<Loader>(module, "Loader")
      .def("__init__",
           [](Loader *self) { new (self) Loader(rlxLoaderCreate()); })
      .def("add_parameter_file",
           [](Loader &self, const nb::bytes &path) {
             check(rlxLoaderAddParameterFile(self.get(), path.c_str()), "load");
           })
      .def("add_parameter",
           [](Loader &self, const char *name, nb::handle array) {
             check(rlxLoaderAddParameter(self.get(), name,
                                         borrowArray(array).get()),
                   "load");
           })
      .def("add_kernel_library",
           [](Loader &self, const nb::bytes &path) {
             check(rlxLoaderAddKernelLibrary(self.get(), path.c_str()), "load");
           })
      .def("set_threads",
           [](Loader &self, int count) {
             check(rlxLoaderSetThreads(self.get(), count), "load");
           })
      .def("load", [](const Loader &self, const nb::bytes &artifact) {
        Program program;
        const char *data = artifact.c_str();
        size_t size = artifact.size();
        checkReleased(
            [&] {
              return rlxProgramLoadBytes(self.get(), data, size, program.out());
            },
            "load");
        return program;
      });
}

static void bindProgram(nb::module_ &module) {
  nb::class_<Program>(module, "Program")
      .def("get_inputs",
           [](const Program &self) {
             nb::list inputs;
             for (size_t i = 0; i < rlxProgramGetNumInputs(self.get()); ++i)
               inputs.append(nb::make_tuple(
                   rlxProgramGetInputName(self.get(), i),
                   toPython(rlxProgramGetInputType(self.get(), i)),
                   rlxProgramIsInputDonated(self.get(), i) != 0));
             return inputs;
           })
      .def("get_results",
           [](const Program &self) {
             nb::list results;
             for (size_t i = 0; i < rlxProgramGetNumResults(self.get()); ++i)
               results.append(toPython(rlxProgramGetResultType(self.get(), i)));
             return results;
           })
      .def("run", [](const Program &self, nb::handle arrays) {
        Vector inputs = borrowArrays(arrays), results;
        checkReleased(
            [&] {
              return rlxProgramRun(self.get(), inputs.get(), results.out());
            },
            "run");
        return toPython(results.get());
      });
}

NB_MODULE(_runtime, module) {
  // A program may well be kept until the interpreter exits.
  nb::set_leak_warnings(false);
  nb::class_<Array>(module, "Array").def("get_type", [](const Array &self) {
    return toPython(rlxArrayGetType(self.get()));
  });
  bindLoader(module);
  bindProgram(module);
  nb::class_<Watch>(module, "Watch")
      .def(nb::init<const nb::list &>())
      .def("has_changed", &Watch::hasChanged);
  module.def("view_dlpack", viewDLPack);
  module.def("get_gpu_chips", [] {
    auto get = [](RlxPlace place) {
      const char *chip = rlxGetGpuChip(place);
      return chip ? chip : "";
    };
    return nb::make_tuple(get(RLX_CUDA), get(RLX_ROCM));
  });
}
