#include "Binding.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

using namespace rlxpy;
using Code = nb::dlpack::dtype_code;

namespace {

/// An element type that NumPy has by itself.
struct PlainType {
  const char *name;
  /// Its letters in the buffer protocol, whose sizes vary by platform.
  std::string_view letters;
  Code code;
  Py_ssize_t size;
};

constexpr std::string_view kSigned = "bhilqn", kUnsigned = "BHILQN";
constexpr PlainType kPlainTypes[] = {{"f32", "f", Code::Float, 4},
                                     {"f64", "d", Code::Float, 8},
                                     {"f16", "e", Code::Float, 2},
                                     {"i1", "?", Code::Bool, 1},
                                     {"i8", kSigned, Code::Int, 1},
                                     {"i16", kSigned, Code::Int, 2},
                                     {"i32", kSigned, Code::Int, 4},
                                     {"i64", kSigned, Code::Int, 8},
                                     {"ui8", kUnsigned, Code::UInt, 1},
                                     {"ui16", kUnsigned, Code::UInt, 2},
                                     {"ui32", kUnsigned, Code::UInt, 4},
                                     {"ui64", kUnsigned, Code::UInt, 8},
                                     {"complex<f32>", "Z", Code::Complex, 8},
                                     {"complex<f64>", "Z", Code::Complex, 16}};

/// A row-major buffer of a Python object, if that has one.
struct BorrowedBuffer {
  BorrowedBuffer(nb::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_C_CONTIGUOUS | flags) !=
        0) {
      PyErr_Clear();
      view.obj = nullptr;
    }
  }
  BorrowedBuffer(const BorrowedBuffer &) = delete;
  BorrowedBuffer &operator=(const BorrowedBuffer &) = delete;
  ~BorrowedBuffer() { PyBuffer_Release(&view); }

  /// Null for any other than a plain type in the machine's byte order.
  const char *getElementType() const {
    if (!view.obj || !view.format)
      return nullptr;
    for (const PlainType &type : kPlainTypes)
      if (type.size == view.itemsize &&
          type.letters.find(view.format[0]) != std::string_view::npos &&
          std::string_view(view.format).size() ==
              (type.code == Code::Complex ? 2 : 1))
        return type.name;
    return nullptr;
  }

  Py_buffer view{};
};

} // namespace

nb::object rlxpy::getHelper(const char *name) {
  // Importing it again would take as long as a small call.
  static PyObject *module = nullptr;
  if (!module)
    module = nb::module_::import_("rlx._arrays").release().ptr();
  return nb::handle(module).attr(name);
}

void rlxpy::raiseError(const char *operation, nb::handle description) {
  nb::object type = nb::module_::import_("rlx._error").attr("Error");
  PyErr_SetObject(type.ptr(), type(operation, description).ptr());
  throw nb::python_error();
}

void rlxpy::check(RlxError *error, const char *operation) {
  if (!error)
    return;
  Owned<RlxError, rlxErrorDestroy> owned(error);
  if (PyErr_CheckSignals() != 0)
    throw nb::python_error();
  // A diagnostic may quote a part of a character.
  std::string text = rlxErrorGetDescription(error);
  auto description =
      nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
  raiseError(operation ? operation : rlxErrorGetOperation(error), description);
}

Array rlxpy::borrowArray(nb::handle object) {
  // NumPy is not asked for a format, since the types of ml_dtypes have none.
  nb::object name = nb::none();
  static nb::handle ndarray =
      nb::object(getHelper("np").attr("ndarray")).release();
  if (object.type().is(ndarray))
    name = getHelper("spell_native_dtype")(object.attr("dtype"));
  auto buffer = std::make_unique<BorrowedBuffer>(
      object, name.is_none() ? PyBUF_FORMAT : 0);
  const char *element = buffer->getElementType();
  if (!element && (name.is_none() || !buffer->view.obj)) {
    nb::object normalized = getHelper("normalize")(object);
    name = normalized[1];
    if (name.is_none())
      return borrowGpuArray(normalized[0]);
    buffer = std::make_unique<BorrowedBuffer>(normalized[0], 0);
  }
  if (!element)
    element = nb::cast<const char *>(name);
  const Py_buffer &view = buffer->view;
  std::vector<int64_t> shape(view.shape, view.shape + view.ndim);
  Array array;
  check(rlxArrayWrap({element, shape.size(), shape.data()}, view.buf,
                     !view.readonly, deleteWithGil<BorrowedBuffer>,
                     buffer.release(), array.out()));
  return array;
}

Vector rlxpy::borrowArrays(nb::handle objects) {
  Vector vector;
  check(rlxVectorSetList(vector.out(), nullptr, 0));
  for (nb::handle object : objects)
    check(nb::isinstance<Array>(object)
              ? rlxVectorAppend(vector.get(), nb::cast<Array &>(object).get())
              : rlxVectorAppend(vector.get(), borrowArray(object).get()));
  return vector;
}

nb::object rlxpy::toPython(Array array, bool isPlaceholder) {
  if (isPlaceholder)
    return nb::cast(std::move(array));
  RlxType type = rlxArrayGetType(array.get());
  if (int place = rlxArrayGetPlace(array.get()); place != RLX_HOST) {
    nb::tuple device = nb::make_tuple(place, rlxArrayGetGpu(array.get()));
    return getHelper("GpuArray")(nb::cast(std::move(array)), device);
  }
  void *data = nullptr;
  check(rlxArrayGetData(array.get(), &data));
  nb::capsule owner(array.get(), [](void *handle) noexcept {
    rlxArrayDestroy(static_cast<RlxArray *>(handle));
  });
  *array.out() = nullptr;

  std::string_view name = type.element;
  const PlainType *plain =
      std::ranges::find(kPlainTypes, name, &PlainType::name);
  bool isPlain = plain != std::end(kPlainTypes);
  Py_ssize_t size = isPlain ? plain->size : name == "bf16" ? 2 : 1;
  nb::dlpack::dtype dtype{
      static_cast<uint8_t>(isPlain ? plain->code : Code::UInt),
      static_cast<uint8_t>(8 * size), 1};
  std::vector<size_t> shape(type.shape, type.shape + type.rank);
  nb::object result = nb::cast(nb::ndarray<nb::numpy>(
      data, shape.size(), shape.data(), owner, nullptr, dtype));
  return isPlain ? result : getHelper("view_as")(result, type.element);
}

nb::list rlxpy::toPython(const RlxVector *vector, bool arePlaceholders) {
  nb::list list;
  for (size_t index = 0; index < rlxVectorGetSize(vector); ++index) {
    Array array;
    check(rlxVectorGet(vector, index, array.out()));
    list.append(toPython(std::move(array), arePlaceholders));
  }
  return list;
}

nb::tuple rlxpy::toPython(RlxType type) {
  nb::list shape;
  for (size_t axis = 0; axis < type.rank; ++axis)
    shape.append(type.shape[axis] == RLX_DYNAMIC ? nb::none()
                                                 : nb::cast(type.shape[axis]));
  return nb::make_tuple(type.element, nb::tuple(shape));
}

BorrowedPartition::BorrowedPartition(nb::handle fields) {
  for (nb::handle cut : fields[2])
    cuts.push_back(nb::cast<int64_t>(cut));
  for (nb::handle stage : fields[3])
    stageOfOp.push_back(nb::cast<int64_t>(stage));
  auto source = nb::cast<nb::bytes>(fields[1]);
  partition = {nb::cast<nb::bytes>(fields[0]).c_str(),
               source.data(),
               source.size(),
               cuts.data(),
               cuts.size(),
               stageOfOp.data(),
               stageOfOp.size()};
}
