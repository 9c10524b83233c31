#include "rlx/CAPI/Handles.h"

using namespace rlxc;
using namespace rlxrt;

std::shared_ptr<void> rlxc::own(void *payload, RlxDestructor destructor) {
  return destructor ? std::shared_ptr<void>(payload, destructor) : nullptr;
}

RlxType rlxc::wrap(const TensorType &type) {
  // The names are literals, and so end in a NUL.
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return {type.element->name.data(), type.shape.size(), type.shape.data()};
}

TensorType rlxc::unwrap(RlxType given) {
  const char *name = &require(given.element, "the element type");
  TensorType type{findElementType(name), {}};
  if (!type.element)
    throw Error("'{}' is not an element type, such as f32", name);
  checkRank(given.rank);
  if (given.rank != 0)
    type.shape.assign(&require(given.shape, "the shape"),
                      given.shape + given.rank);
  (void)type.getByteSize();
  return type;
}

const SharedTensor &RlxArray::getTensor(bool mayBeOnGpu) const {
  if (isPlaceholder())
    throw Error("the array is a builder's placeholder, which has no data");
  if (!mayBeOnGpu)
    tensor.view.checkIsOnHost();
  return tensor;
}

std::vector<SharedTensor> rlxc::getTensors(const RlxVector *vector,
                                           bool mayBeOnGpu) {
  std::vector<SharedTensor> tensors;
  tensors.reserve(rlxVectorGetSize(vector));
  if (vector)
    for (const RlxArray &array : vector->arrays)
      tensors.push_back(array.getTensor(mayBeOnGpu));
  return tensors;
}

RlxVector rlxc::makeVector(std::vector<SharedTensor> tensors) {
  RlxVector vector;
  vector.arrays.reserve(tensors.size());
  for (SharedTensor &tensor : tensors)
    vector.arrays.push_back({std::move(tensor)});
  return vector;
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

RlxError *rlxArrayCreate(RlxType type, const void *data, RlxArray **out) {
  return createHandle(__func__, out, [&] {
    return RlxArray{SharedTensor::copy(
        {unwrap(type), static_cast<const std::byte *>(data)})};
  });
}

static RlxError *wrapMemory(const char *operation, RlxType type,
                            RlxStream stream, void *data, int isWritable,
                            RlxDestructor destructor, void *payload,
                            RlxArray **out) {
  return captureErrors(operation, [&] {
    if (out)
      *out = nullptr;
    std::shared_ptr<void> owner = own(payload, destructor);
    require(out, "`out`");
    RlxPlace place = stream.place;
    if (place != RLX_HOST && place != RLX_CUDA && place != RLX_ROCM)
      throw Error("{} is no RlxPlace", static_cast<int>(place));
    TensorView view{unwrap(type), static_cast<const std::byte *>(data),
                    static_cast<Place>(place)};
    if (place != RLX_HOST) {
      view.gpu = stream.gpu;
      view.stream = stream.handle;
    }
    if (view.type.getByteSize() != 0)
      require(view.data, "the data");
    *out = new RlxArray{{std::move(view), std::move(owner), isWritable != 0}};
  });
}

RlxError *rlxArrayWrap(RlxType type, void *data, int isWritable,
                       RlxDestructor destructor, void *payload,
                       RlxArray **out) {
  return wrapMemory(__func__, type, {RLX_HOST}, data, isWritable, destructor,
                    payload, out);
}

RlxError *rlxArrayWrapOnGpu(RlxType type, RlxPlace place, void *data,
                            RlxDestructor destructor, void *payload,
                            RlxArray **out) {
  return wrapMemory(__func__, type, {place}, data, 1, destructor, payload, out);
}

RlxError *rlxArrayWrapOnStream(RlxType type, RlxStream stream, void *data,
                               RlxDestructor destructor, void *payload,
                               RlxArray **out) {
  return wrapMemory(__func__, type, stream, data, 1, destructor, payload, out);
}

RlxError *rlxArrayUseOnStream(const RlxArray *array, void *stream,
                              RlxArray **out) {
  return createHandle(__func__, out, [&] {
    SharedTensor tensor =
        require(array, "the array").getTensor(/*mayBeOnGpu=*/true);
    if (tensor.view.place == Place::Host)
      throw Error("the array is on the host, which has no streams");
    tensor.view.stream = stream;
    if (tensor.memory)
      tensor.owner = std::shared_ptr<DeviceMemory>(
          tensor.memory, [stream, owner = tensor.owner](DeviceMemory *memory) {
            memory->noteUse(stream);
          });
    return RlxArray{std::move(tensor)};
  });
}

int rlxArrayGetGpu(const RlxArray *array) {
  return array ? array->tensor.view.gpu : 0;
}

RlxPlace rlxArrayGetPlace(const RlxArray *array) {
  return array ? static_cast<RlxPlace>(array->tensor.view.place) : RLX_HOST;
}

void rlxArrayDestroy(RlxArray *array) { delete array; }

RlxType rlxArrayGetType(const RlxArray *array) {
  return array ? wrap(array->tensor.view.type) : RlxType{};
}

RlxError *rlxArrayGetExtent(const RlxArray *array, int64_t axis, int64_t *out) {
  return captureErrors(__func__, [&] {
    require(out, "`out`") = 0;
    const TensorType &type = require(array, "the array").tensor.view.type;
    int64_t rank = std::ssize(type.shape);
    if (axis < -rank || axis >= rank)
      throw Error("axis {} is out of range for rank {}", axis, rank);
    int64_t extent = type.shape[axis < 0 ? axis + rank : axis];
    if (extent == TensorType::kDynamic)
      throw Error("cannot read an extent as a number: axis {} of {} is "
                  "dynamic; the op `dim` gives it as a scalar",
                  axis, type.str());
    *out = extent;
  });
}

RlxError *rlxArrayGetData(const RlxArray *array, void **out) {
  return captureErrors(__func__, [&] {
    require(out, "`out`") = nullptr;
    const SharedTensor &tensor =
        require(array, "the array").getTensor(/*mayBeOnGpu=*/true);
    if (tensor.memory && !tensor.view.stream)
      tensor.memory->noteUse(std::nullopt);
    *out = const_cast<std::byte *>(tensor.view.data);
  });
}

//===----------------------------------------------------------------------===//
// Vectors
//===----------------------------------------------------------------------===//

static void assign(RlxVector **vector, const RlxArray *const *arrays,
                   size_t count) {
  RlxVector *&target = require(vector, "the pointer to the vector");
  if (count != 0)
    require(arrays, "the list");
  std::vector<RlxArray> contents;
  contents.reserve(count);
  for (const RlxArray *array : std::span(arrays, count))
    contents.push_back(require(array, "the array"));
  if (!target)
    target = new RlxVector;
  target->arrays = std::move(contents);
}

RlxError *rlxVectorSetValue(RlxVector **vector, const RlxArray *array) {
  return captureErrors(__func__, [&] { assign(vector, &array, 1); });
}

RlxError *rlxVectorSetList(RlxVector **vector, RlxArray *const *arrays,
                           size_t count) {
  return captureErrors(__func__, [&] { assign(vector, arrays, count); });
}

RlxError *rlxVectorAppend(RlxVector *vector, const RlxArray *array) {
  return captureErrors(__func__, [&] {
    if (!vector)
      throw Error("the vector is not allocated; set a value or a list first");
    vector->arrays.push_back(require(array, "the array"));
  });
}

void rlxVectorDestroy(RlxVector *vector) { delete vector; }

size_t rlxVectorGetSize(const RlxVector *vector) {
  return vector ? vector->arrays.size() : 0;
}

RlxError *rlxVectorGet(const RlxVector *vector, size_t index, RlxArray **out) {
  return createHandle(__func__, out, [&] {
    size_t size = require(vector, "the vector").arrays.size();
    if (index < size)
      return vector->arrays[index];
    std::string message =
        fmt::format("index {} is out of range for {} arrays", index, size);
    if (vector->fault && vector->fault->empty())
      *vector->fault = "input " + message;
    throw Error("{}", message);
  });
}
