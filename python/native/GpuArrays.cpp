// Arrays in the memory of a GPU, which cross by DLPack.

#include "Binding.h"

#include <nanobind/ndarray.h>

using namespace rlxpy;
using Foreign = nb::ndarray<nb::c_contig>;

Array rlxpy::borrowGpuArray(nb::handle capsule) {
  Foreign given;
  if (!nb::try_cast(capsule, given, /*convert=*/false))
    raiseError("convert",
               nb::str("an array on a GPU must be row-major and writable"));
  nb::dlpack::dtype dtype = given.dtype();
  nb::object element = getHelper("spell_dlpack_type")(dtype.code, dtype.bits);
  Array array;
  check(rlxArrayWrapOnStream(
      {nb::cast<const char *>(element), given.ndim(), given.shape_ptr()},
      {static_cast<RlxPlace>(given.device_type()), given.device_id(), nullptr},
      given.data(), deleteWithGil<Foreign>, new Foreign(given), array.out()));
  return array;
}

nb::object rlxpy::exportGpuArray(nb::handle result, nb::handle stream) {
  const RlxArray *array = nb::cast<Array &>(result).get();
  auto owner = nb::borrow(result);
  if (!stream.is_none()) {
    Array lent;
    check(
        rlxArrayUseOnStream(array, PyLong_AsVoidPtr(stream.ptr()), lent.out()));
    array = lent.get();
    owner = nb::cast(std::move(lent));
  }
  RlxType type = rlxArrayGetType(array);
  void *data = nullptr;
  check(rlxArrayGetData(array, &data));
  nb::object numbers = getHelper("get_dlpack_type")(type.element);
  nb::dlpack::dtype dtype{nb::cast<uint8_t>(numbers[0]),
                          nb::cast<uint8_t>(numbers[1]), 1};
  std::vector<size_t> shape(type.shape, type.shape + type.rank);
  return nb::cast(nb::ndarray<nb::array_api>(
      data, shape.size(), shape.data(), owner, nullptr, dtype,
      rlxArrayGetPlace(array), rlxArrayGetGpu(array)));
}
