#include "Rank.h"

#include "Values.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/Literal.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

using namespace rlxrt;

namespace rlxtool {

static void endStuckRank(const char *message) {
  fmt::print(stderr, "rlx-run: error: {}\n", message);
  std::_Exit(1);
}

void Rank::run(const Flags &flags, const std::string &mode,
               const std::function<void(Rank &)> &body) {
  std::string fingerprint =
      fmt::format("{} function={} benchmark={}{}", mode, flags.program.function,
                  flags.benchmark, flags.verify ? " verify" : "");
  RlxMeshOptions options{flags.timeout, fingerprint.c_str(),
                         flags.transport == "direct" ? RLX_TRANSPORT_DIRECT
                                                     : RLX_TRANSPORT_MESSAGES,
                         endStuckRank};
  Rank rank(flags,
            create(RLX_MESH(rlxMeshDestroy), RLX_MESH(rlxMeshOpen), &options));
  bool isFirst = rank.getNumber() == 0;
  if (const char *notice = RLX_MESH(rlxMeshGetNotice)(rank.getMesh());
      notice && isFirst)
    fmt::print(stderr, "rlx-run: warning: {}\n", notice);
  try {
    body(rank);
  } catch (const std::exception &error) {
    // If all ranks leave in order, then rank 0 has heard of it and has spoken.
    if (isFirst)
      fmt::print(stderr, "rlx-run: error: {}\n", error.what());
    RlxError *lost = RLX_MESH(rlxMeshClose)(rank.getMesh(), error.what());
    RLX_MESH(rlxErrorDestroy)(lost);
    if (lost && !isFirst)
      throw;
    throw ReportedElsewhere();
  }
  check(RLX_MESH(rlxMeshClose)(rank.getMesh(), nullptr));
}

void Rank::agree(const char *step, const std::function<void()> &action) {
  std::optional<std::string> failure;
  try {
    action();
  } catch (const std::exception &error) {
    failure = error.what();
  }
  check(RLX_MESH(rlxMeshAgree)(getMesh(), step,
                               failure ? failure->c_str() : nullptr));
}

void Rank::compare(const char *what, Bytes contents) {
  uint64_t own = XXH3_64bits(contents.data(), contents.size());
  std::vector<Tensor> hash;
  std::memcpy(hash.emplace_back(TensorType::parse("ui64")).buffer.data(), &own,
              sizeof(own));
  Arrays first = create(RLX_MESH(rlxVectorDestroy), RLX_MESH(rlxMeshBroadcast),
                        getMesh(), wrapAll(std::move(hash)).get());
  agree("comparing fingerprints", [&] {
    if (std::memcmp(viewAll(first.get()).at(0).data, &own, sizeof(own)) != 0)
      throw Error("it has another {} than rank 0", what);
  });
}

Owned<RlxLoader> Rank::makeLoader() const {
  Owned<RlxLoader> loader(RLX_MESH(rlxLoaderCreate)(),
                          RLX_MESH(rlxLoaderDestroy));
  for (const std::string &path : flags.program.parameterFiles)
    check(RLX_MESH(rlxLoaderAddParameterFile)(loader.get(), path.c_str()));
  for (const std::string &path : flags.program.kernelLibraries)
    check(RLX_MESH(rlxLoaderAddKernelLibrary)(loader.get(), path.c_str()));
  for (const std::string &path : flags.program.drivers)
    check(RLX_MESH(rlxLoadDeviceDriver)(path.c_str()));
  if (flags.gpu)
    RLX_MESH(rlxLoaderSetGpu)(loader.get(), *flags.gpu);
  if (flags.emulate)
    RLX_FIND(getCompilerLibrary(), rlxLoaderEmulateGpu)(loader.get());
  check(RLX_MESH(rlxLoaderSetThreads)(loader.get(), flags.getThreads()));
  if (getNumber() == 0)
    RLX_MESH(rlxLoaderSetWarningHandler)(
        loader.get(),
        [](const char *message, void *) -> const char * {
          warn(message);
          return nullptr;
        },
        nullptr);
  return loader;
}

static TensorType toTensorType(RlxType type) {
  return {findElementType(type.element), {type.shape, type.shape + type.rank}};
}

Arrays wrapAll(std::vector<Tensor> tensors) {
  RlxVector *list = nullptr;
  check(RLX_MESH(rlxVectorSetList)(&list, nullptr, 0));
  Arrays arrays(list, RLX_MESH(rlxVectorDestroy));
  for (Tensor &given : tensors) {
    auto *tensor = new Tensor(std::move(given));
    std::string element(tensor->type.element->name);
    RlxType type{element.c_str(), tensor->type.shape.size(),
                 tensor->type.shape.data()};
    RlxDestructor drop = [](void *payload) {
      delete static_cast<Tensor *>(payload);
    };
    check(RLX_MESH(rlxVectorAppend)(
        list, create(RLX_MESH(rlxArrayDestroy), RLX_MESH(rlxArrayWrap), type,
                     tensor->buffer.data(), /*isWritable=*/0, drop, tensor)
                  .get()));
  }
  return arrays;
}

std::vector<TensorView> viewAll(const RlxVector *arrays) {
  std::vector<TensorView> views;
  for (size_t i = 0; i < RLX_MESH(rlxVectorGetSize)(arrays); ++i) {
    auto array =
        create(RLX_MESH(rlxArrayDestroy), RLX_MESH(rlxVectorGet), arrays, i);
    void *data = nullptr;
    check(RLX_MESH(rlxArrayGetData)(array.get(), &data));
    views.push_back({toTensorType(RLX_MESH(rlxArrayGetType)(array.get())),
                     static_cast<const std::byte *>(data)});
  }
  return views;
}

std::vector<Arrays> Rank::readCalls(std::span<const RlxType> types,
                                    size_t numResults) const {
  size_t given = flags.inputs.size(),
         numCalls = types.empty() ? 1 : given / types.size();
  if (numCalls == 0 || numCalls * types.size() != given)
    throw Error("expected {} --input for each call, got {}", types.size(),
                given);
  for (auto [flag, values] : {std::pair("--output", &flags.outputs),
                              {"--expected_output", &flags.expectedOutputs}})
    if (!values->empty() && values->size() != numCalls * numResults)
      throw Error("expected one {} for each of {} results, got {}", flag,
                  numCalls * numResults, values->size());
  std::vector<Arrays> calls;
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < given; ++i) {
    about(fmt::format("input {}", i), [&] {
      TensorType declared = toTensorType(types[tensors.size()]);
      const TensorType &type =
          tensors.emplace_back(readValue(flags.inputs[i], declared)).type;
      if (!declared.accepts(type))
        throw Error("expected {}, got {}", declared.str(), type.str());
    });
    if (tensors.size() == types.size())
      calls.push_back(wrapAll(std::exchange(tensors, {})));
  }
  if (calls.empty())
    calls.push_back(wrapAll({}));
  return calls;
}

void Rank::writeCalls(std::span<const Arrays> results) const {
  std::vector<TensorView> views;
  for (const Arrays &arrays : results)
    std::ranges::move(viewAll(arrays.get()), std::back_inserter(views));
  std::vector<std::string> outputs = flags.outputs;
  outputs.resize(views.size(), flags.expectedOutputs.empty() ? "-" : "");
  writeResults(views, outputs);
  checkResults(views, flags.expectedOutputs);
}

} // namespace rlxtool
