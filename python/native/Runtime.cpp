// `rlx._runtime`, which loads no LLVM.

#include "Binding.h"

#include <nanobind/ndarray.h>

#include <vector>

using namespace rlxpy;
using Program = Owned<RlxProgram, rlxProgramDestroy>;
using State = Owned<RlxState, rlxStateDestroy>;

/// A NumPy array of unsigned integers with the memory of a DLPack tensor, and
/// DLPack's code of its element type.
template <typename... Access>
static nb::tuple viewAsBits(const nb::ndarray<Access...> &given) {
  using Foreign = nb::ndarray<Access...>;
  nb::dlpack::dtype dtype = given.dtype();
  uint8_t code = dtype.code;
  if (code != static_cast<uint8_t>(nb::dlpack::dtype_code::Complex))
    dtype.code = static_cast<uint8_t>(nb::dlpack::dtype_code::UInt);
  nb::capsule owner(new Foreign(given), [](void *held) noexcept {
    delete static_cast<Foreign *>(held);
  });
  std::vector<size_t> shape(given.shape_ptr(),
                            given.shape_ptr() + given.ndim());
  return nb::make_tuple(nb::ndarray<nb::numpy, Access...>(
                            given.data(), shape.size(), shape.data(), owner,
                            given.stride_ptr(), dtype),
                        code);
}

/// The caller has made sure that the host can reach its memory.
static nb::tuple viewDLPack(nb::handle object) {
  if (nb::ndarray<> writable; nb::try_cast(object, writable, /*convert=*/false))
    return viewAsBits(writable);
  return viewAsBits(nb::cast<nb::ndarray<nb::ro>>(object, /*convert=*/false));
}

/// An object that has `__dlpack__`, with the elements of `bits` as the type
/// that has DLPack's `code`.
static nb::object retypeDLPack(const nb::ndarray<nb::numpy> &bits,
                               uint8_t code) {
  std::vector<size_t> shape(bits.shape_ptr(), bits.shape_ptr() + bits.ndim());
  return nb::cast(nb::ndarray<nb::array_api>(
      bits.data(), shape.size(), shape.data(), nb::cast(bits),
      bits.stride_ptr(), {code, bits.dtype().bits, 1}, nb::device::cpu::value));
}

static const char *warn(const char *message, void *) {
  return callPython([&] {
    nb::module_::import_("warnings")
        .attr("warn")(nb::bytes(message).attr("decode")("utf-8", "replace"));
  });
}

static void bindLoader(nb::module_ &module) {
  nb::class_<Loader>(module, "Loader")
      .def("__init__",
           [](Loader *self) {
             new (self) Loader(rlxLoaderCreate());
             rlxLoaderSetWarningHandler(self->get(), warn, nullptr);
           })
      .def("set_own_weights_file",
           [](Loader &self, const nb::bytes &path) {
             check(rlxLoaderSetOwnWeightsFile(self.get(), path.c_str()),
                   "load");
           })
      .def("add_parameter_file",
           [](Loader &self, const nb::bytes &path) {
             check(rlxLoaderAddParameterFile(self.get(), path.c_str()), "load");
           })
      .def("add_parameter",
           [](Loader &self, const char *name, nb::handle array, bool isFrozen) {
             auto add =
                 isFrozen ? rlxLoaderAddFrozenParameter : rlxLoaderAddParameter;
             check(nb::isinstance<Array>(array)
                       ? add(self.get(), name, nb::cast<Array &>(array).get())
                       : add(self.get(), name, borrowArray(array).get()),
                   "load");
           })
      .def("add_kernel_library",
           [](Loader &self, const nb::bytes &path) {
             check(rlxLoaderAddKernelLibrary(self.get(), path.c_str()), "load");
           })
      .def("share_weights",
           [](Loader &self, const Program &other) {
             check(rlxLoaderShareWeights(self.get(), other.get()), "load");
           })
      .def("set_threads",
           [](Loader &self, int count) {
             check(rlxLoaderSetThreads(self.get(), count), "load");
           })
      .def("set_gpu",
           [](Loader &self, int gpu) { rlxLoaderSetGpu(self.get(), gpu); })
      .def(
          "load_file",
          [](const Loader &self, const nb::bytes &path) {
            Program program;
            const char *name = path.c_str();
            checkReleased(
                [&] { return rlxProgramLoad(self.get(), name, program.out()); },
                "load");
            return program;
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

/// The memory at `address`, which lasts as long as `owner`. It is the host's,
/// unless `stream` has the fields of an `RlxStream`.
static Array wrapAddress(const nb::object &owner, uintptr_t address,
                         const char *element, nb::handle extents,
                         nb::handle stream) {
  std::vector<int64_t> shape;
  for (nb::handle extent : extents)
    shape.push_back(nb::cast<int64_t>(extent));
  Array array;
  RlxType type{element, shape.size(), shape.data()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto *data = reinterpret_cast<void *>(address);
  if (stream.is_none()) {
    check(rlxArrayWrap(type, data, /*isWritable=*/1, deleteWithGil<nb::object>,
                       new nb::object(owner), array.out()));
    return array;
  }
  RlxStream given{static_cast<RlxPlace>(nb::cast<int>(stream[0])),
                  nb::cast<int>(stream[1]),
                  PyLong_AsVoidPtr(nb::object(stream[2]).ptr())};
  check(rlxArrayWrapOnStream(type, given, data, deleteWithGil<nb::object>,
                             new nb::object(owner), array.out()));
  return array;
}

/// Gives the results whose home is `None`.
static nb::list runInto(const Program &self, nb::handle arrays,
                        const nb::list &given) {
  Vector inputs = borrowArrays(arrays), results;
  std::vector<RlxArray *> homes;
  for (nb::handle home : given)
    homes.push_back(home.is_none() ? nullptr : nb::cast<Array &>(home).get());
  checkReleased(
      [&] {
        return rlxProgramRunInto(self.get(), inputs.get(), homes.data(),
                                 homes.size(), results.out());
      },
      "run");
  nb::list others;
  for (size_t index = 0; index < homes.size(); ++index)
    if (Array array; !homes[index]) {
      check(rlxVectorGet(results.get(), index, array.out()));
      others.append(toPython(std::move(array)));
    }
  return others;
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
                   rlxProgramGetNextValue(self.get(), i)));
             return inputs;
           })
      .def("get_results",
           [](const Program &self) {
             nb::list results;
             for (size_t i = 0; i < rlxProgramGetNumResults(self.get()); ++i)
               results.append(toPython(rlxProgramGetResultType(self.get(), i)));
             return results;
           })
      .def("run_into", runInto)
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

static void bindState(nb::module_ &module) {
  nb::class_<State>(module, "State")
      .def("__init__",
           [](State *self, const Program &program) {
             State state;
             checkReleased(
                 [&] { return rlxStateCreate(program.get(), state.out()); },
                 "new_state");
             new (self) State(std::move(state));
           })
      .def("reset",
           [](State &self) {
             checkReleased([&] { return rlxStateReset(self.get()); }, "reset");
           })
      .def("run", [](State &self, nb::handle arrays) {
        Vector inputs = borrowArrays(arrays), results;
        checkReleased(
            [&] {
              return rlxStateRun(self.get(), inputs.get(), results.out());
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
  bindState(module);
  module.def("view_dlpack", viewDLPack);
  module.def("retype_dlpack", retypeDLPack);
  module.def("export_gpu_array", exportGpuArray, nb::arg(), nb::arg().none());
  module.def("wrap_address", wrapAddress, nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none() = nb::none());
  module.def("identify_program", [](const nb::bytes &name, nb::handle file) {
    Py_buffer view;
    if (PyObject_GetBuffer(file.ptr(), &view, PyBUF_SIMPLE) != 0)
      throw nb::python_error();
    int kind = rlxIdentifyProgram(name.c_str(), view.buf, view.len);
    PyBuffer_Release(&view);
    return kind;
  });
  module.def("load_device_driver", [](const nb::bytes &path) {
    check(rlxLoadDeviceDriver(path.c_str()), "load_device");
  });
  module.def("get_gpu_chips", [] {
    auto get = [](RlxPlace place) {
      const char *chip = rlxGetGpuChip(place);
      return chip ? chip : "";
    };
    return nb::make_tuple(get(RLX_CUDA), get(RLX_ROCM));
  });
}
