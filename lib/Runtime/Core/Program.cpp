#include "rlx/Runtime/Core/Program.h"

#include "DeviceContext.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/HostCpu.h"
#include "rlx/Runtime/Core/Weights.h"

#include <algorithm>

namespace rlxrt {

static void checkHost(const ProgramInfo &info) {
  if (info.architecture != getHostArchitecture())
    throw Error("the program was compiled for {}, but this host is {}",
                info.architecture, getHostArchitecture());
  std::vector<std::string> missing = findMissingFeatures(info.hostFeatures);
  if (!missing.empty())
    throw Error("the program was compiled for '{}' and needs CPU features that "
                "this host lacks: {}",
                info.target, fmt::join(missing, ", "));
}

/// `'x' (2x3xf32), 'y' (i32)`, cut short if there are many.
static std::string describe(const ProgramInfo &info,
                            std::span<const size_t> positions) {
  constexpr size_t limit = 8;
  std::vector<std::string> items;
  for (size_t position : positions.first(std::min(positions.size(), limit)))
    items.push_back(fmt::format("'{}' ({})", info.arguments[position].name,
                                info.arguments[position].type.str()));
  if (positions.size() > limit)
    items.push_back(fmt::format("and {} more", positions.size() - limit));
  return fmt::format("{}", fmt::join(items, ", "));
}

static RlxBuffer toBuffer(const std::byte *data,
                          const int64_t *dynamicExtents = nullptr) {
  // Generated code writes only to memory that it got from the context.
  return {const_cast<std::byte *>(data), dynamicExtents};
}

Program::Program(const std::shared_ptr<FileContents> &file,
                 Parameters parameters, ThreadPool &pool,
                 const Kernels &kernels, Interpreter interpreter,
                 const DeviceOpener &openDevice, std::optional<int> gpu) {
  readUnchanged({&file, 1}, [&] {
    ArtifactFile whole = ArtifactFile::parse(file->getBytes());
    artifact = whole.choose();
    addEmbeddedWeights(whole, file, parameters);
  });
  const ProgramInfo &info = getInfo();
  for (const KernelCall &call : info.kernelCalls)
    kernelCalls.emplace_back(call, kernels);
  bool isInterpreted =
      interpreter && info.architecture == kInterpreterArchitecture;
  if (!isInterpreted)
    checkHost(info);
  bindArguments(parameters);
  findStates(parameters);
  for (Bytes constant : artifact.constants)
    buffers.push_back(toBuffer(constant.data()));

  std::vector<std::shared_ptr<FileContents>> files{file};
  for (const Binding &binding : bindings)
    files.push_back(binding.entry.file);
  readUnchanged(files, [&] { copyWhatCallsRead(file); });
  if (isInterpreted) {
    main = std::bind_front(interpreter, artifact.code.data(),
                           artifact.code.size());
    return;
  }
  about("cannot load the program's code", [&] {
    main =
        code.emplace(artifact.code).getFunction<RlxEntryPoint>(RLX_MAIN_SYMBOL);
  });
  if (!info.device.platform.empty()) {
    if (!openDevice)
      throw Error(
          "the program was compiled for '{}', which cannot be used here",
          info.target);
    device = openDevice(artifact, gpu);
  }
  for (const std::string &place : info.device.hostCopies)
    fmt::print(
        stderr,
        "{}: note: a call waits here for the GPU, and copies to the host\n",
        place);
  if (!info.preparedPrefix.empty())
    readPrepared(parameters);
  else
    readUnchanged(files, [&] {
      device ? prepareOnDevice(*file, pool) : prepareWeights(*file, pool);
    });
  for (size_t index = 0; index < bindings.size(); ++index)
    if (Parameters::Entry &entry = bindings[index].entry;
        entry.mayChange && !isReadByCalls(index))
      entry = {};
}

void Program::checkPlace(const Argument &argument,
                         const TensorView &tensor) const {
  if (tensor.place == Place::Host)
    return;
  if (getName(tensor.place) != getInfo().device.platform)
    throw Error("'{}' is on {}, but the program was compiled for '{}'",
                argument.name, getName(tensor.place), getInfo().target);
  if (device && tensor.gpu != device->getNumber())
    throw Error("'{}' is on GPU {}, but the program was loaded on GPU {}",
                argument.name, tensor.gpu, device->getNumber());
}

static void checkParameter(const Argument &argument,
                           const Parameters::Entry &entry) {
  const TensorType &given = entry.view.type;
  if (!argument.type.accepts(given))
    throw Error("parameter '{}': expected {}, got {}", argument.name,
                argument.type.str(), given.element ? given.str() : entry.dtype);
}

void Program::bindArguments(const Parameters &parameters) {
  const ProgramInfo &info = getInfo();
  bindings.resize(info.arguments.size());
  buffers.resize(info.arguments.size());
  std::vector<size_t> missing;
  for (size_t position = 0; position < info.arguments.size(); ++position) {
    const Argument &argument = info.arguments[position];
    if (isReplaced(info, position))
      continue;
    const Parameters::Entry *entry = findBinding(parameters, argument);
    if (!entry) {
      (argument.isWeight ? missing : inputPositions).push_back(position);
      continue;
    }
    checkParameter(argument, *entry);
    checkPlace(argument, entry->view);
    Binding &binding = bindings[position];
    binding.entry = *entry;
    appendDynamicExtents(argument.type, entry->view.type,
                         binding.dynamicExtents);
    buffers[position] =
        toBuffer(entry->view.data, binding.dynamicExtents.data());
  }
  if (!missing.empty())
    throw Error("no parameter binds the weight{} {}",
                missing.size() == 1 ? "" : "s", describe(info, missing));
}

void Program::findStates(const Parameters &parameters) {
  for (const StateInfo &state : getInfo().states) {
    auto input = std::ranges::find(inputPositions, state.argument);
    if (input == inputPositions.end())
      continue;
    StateSlot &slot = states.emplace_back(
        StateSlot{static_cast<size_t>(input - inputPositions.begin()),
                  state.result,
                  {},
                  state.isZero});
    const Argument &argument = getInput(slot.input);
    if (const auto *first = parameters.find(kStatePrefix + argument.name)) {
      checkParameter(argument, *first);
      first->view.checkIsOnHost();
      readUnchanged({first, 1},
                    [&] { slot.firstValue = SharedTensor::copy(first->view); });
    }
  }
  std::ranges::sort(states, {}, &StateSlot::input);
}

/// Whether calls read the buffer where it was bound. A GPU has its own copy,
/// but gets a donated one anew for each call.
bool Program::isReadByCalls(size_t buffer) const {
  const ProgramInfo &info = getInfo();
  if (!info.device.platform.empty())
    return buffer < bindings.size() && info.arguments[buffer].isDonated;
  return !std::ranges::binary_search(info.loadOnlyBuffers,
                                     static_cast<int64_t>(buffer));
}

/// Otherwise a write to a file or an array would reach these and not the packed
/// weights, and calls would compute a mix of two models.
void Program::copyWhatCallsRead(const std::shared_ptr<FileContents> &file) {
  struct Copy {
    Bytes from;
    const FileContents *file;
    std::function<void(Bytes)> onDone;
  };
  // All the code comes before the constants.
  Bytes head(file->getBytes().data(),
             std::to_address(artifact.loweredKernels.end()));
  auto moveCode = [&](Bytes own) {
    for (Bytes *section :
         {&artifact.code, &artifact.deviceCode, &artifact.loweredKernels})
      *section = own.subspan(section->data() - head.data(), section->size());
  };
  std::vector<Copy> list{{head, file.get(), moveCode}};
  for (size_t index = 0; index < bindings.size(); ++index) {
    Parameters::Entry &entry = bindings[index].entry;
    if (entry.view.type.element && entry.view.place == Place::Host &&
        entry.mayChange && isReadByCalls(index))
      list.push_back({entry.view.getBytes(), entry.file.get(),
                      [this, &entry, index](Bytes own) {
                        entry = {
                            {}, {entry.view.type, own.data()}, {}, {}, false};
                        buffers[index].data = toBuffer(own.data()).data;
                      }});
  }
  for (size_t index = bindings.size(); Bytes constant : artifact.constants) {
    if (isReadByCalls(index))
      list.push_back({constant, file.get(), [this, index](Bytes own) {
                        buffers[index] = toBuffer(own.data());
                      }});
    ++index;
  }

  int64_t total = 0;
  for (const Copy &copy : list)
    total += alignUp(std::ssize(copy.from), Buffer::kAlignment);
  std::byte *start = copies.reserve(total);
  for (const Copy &copy : list) {
    std::byte *next = start;
    auto append = [&](Bytes piece) {
      next = std::ranges::copy(piece, next).out;
    };
    copy.file ? copy.file->stream(copy.from, append) : append(copy.from);
    copy.onDone({start, next});
    start += alignUp(next - start, Buffer::kAlignment);
  }
}

void Program::prepareWeights(const FileContents &file, ThreadPool &pool) {
  const ProgramInfo &info = getInfo();
  size_t firstPrepared = buffers.size();
  prepared = std::make_shared<Prepared>(info.preparedSizes);
  for (size_t index = 0; index < prepared->size(); ++index)
    buffers.push_back(toBuffer(prepared->get(index)));

  CallContext context(code->getFunction<RlxEntryPoint>(RLX_INIT_SYMBOL),
                      info.initArenaSize, pool, kernelCalls);
  context.onResult = [&](size_t index, int64_t) {
    return buffers.at(firstPrepared + index).data;
  };
  // A weight that has been packed is not resident twice.
  context.onRelease = [&](size_t index) {
    if (index >= bindings.size())
      return file.evict(artifact.constants.at(index - bindings.size()));
    const Parameters::Entry &entry = bindings[index].entry;
    if (entry.file)
      entry.file->evict(entry.view.getBytes());
  };
  // Nor is a large one, even while it is being packed.
  constexpr size_t largeSize = size_t{32} << 20;
  std::vector<size_t> large;
  for (size_t index = 0; index < bindings.size(); ++index)
    if (bindings[index].entry.file &&
        bindings[index].entry.view.getBytes().size() >= largeSize)
      large.push_back(index);
  if (!large.empty())
    context.betweenSlices = [&] {
      std::ranges::for_each(large, context.onRelease);
    };
  context.call(buffers.data());
}

void Program::readPrepared(const Parameters &parameters) {
  prepared = std::make_shared<Prepared>(getInfo().preparedSizes);
  for (size_t index = 0; index < prepared->size(); ++index) {
    Argument piece = describePrepared(getInfo(), index);
    const Parameters::Entry *entry = parameters.find(piece.name);
    if (!entry)
      throw Error("the artifact takes only the prepared weights that it was "
                  "written with, and no parameter binds '{}'",
                  piece.name);
    checkParameter(piece, *entry);
    entry->view.checkIsOnHost();
    std::byte *next = prepared->get(index);
    buffers.push_back(toBuffer(next));
    readUnchanged({entry, 1}, [&] {
      stream(*entry,
             [&](Bytes part) { next = std::ranges::copy(part, next).out; });
    });
  }
}

void Program::sharePrepared(
    std::span<const std::weak_ptr<const Prepared>> others) {
  if (!prepared || others.empty())
    return;
  prepared->share(others);
  size_t first = buffers.size() - prepared->size();
  for (size_t index = 0; index < prepared->size(); ++index)
    buffers[first + index] = toBuffer(prepared->get(index));
}

void Program::prepareOnDevice(const FileContents &file, ThreadPool &pool) {
  const ProgramInfo &info = getInfo();
  DeviceContext context(code->getFunction<RlxEntryPoint>(RLX_INIT_SYMBOL),
                        info.initArenaSize, pool, kernelCalls, *device);
  for (size_t index = 0; index < bindings.size(); ++index) {
    const Parameters::Entry &entry = bindings[index].entry;
    if (entry.view.type.element) {
      checkPlace(info.arguments[index], entry.view);
      context.follow({&entry.view, 1});
      buffers[index].data = context.bring(resident.emplace_back(), entry.view,
                                          /*mustCopy=*/entry.mayChange);
    }
    if (entry.file)
      entry.file->evict(entry.view.getBytes());
  }
  for (size_t index = bindings.size(); Bytes constant : artifact.constants) {
    buffers[index++].data = context.upload(resident.emplace_back(), constant);
    file.evict(constant);
  }

  size_t firstPrepared = buffers.size();
  for (int64_t size : info.preparedSizes)
    buffers.push_back(
        {context.reserve(resident.emplace_back(), size), nullptr});
  context.onResult = [&](size_t index, int64_t) {
    return buffers.at(firstPrepared + index).data;
  };
  context.onRelease = [](size_t) {};
  context.call(buffers.data());
  context.getStream().wait();
}

void Program::checkInputCount(size_t count) const {
  size_t expected = inputPositions.size();
  if (count != expected)
    throw Error("expected {} input{}, got {}{}{}", expected,
                expected == 1 ? "" : "s", count,
                expected == 0 ? "" : "; the function takes ",
                describe(getInfo(), inputPositions));
}

void Program::checkInput(size_t index, const TensorType &given) const {
  const Argument &argument = getInput(index);
  if (!given.isStatic() || !argument.type.accepts(given))
    throw Error("input {} ('{}'): expected {}, got {}", index, argument.name,
                argument.type.str(), given.str());
}

} // namespace rlxrt
