#include "rlx/Runtime/Core/HostCpu.h"

#include <array>
#include <cstdint>

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#else
#error "the runtime supports x86-64 and AArch64"
#endif

namespace rlxrt {
namespace {

/// The words in which a host lists its features: registers of `cpuid` by leaf,
/// or on Arm what Linux gives each process.
enum Word : uint8_t {
  Ecx1,
  Ebx7,
  Ecx7,
  Edx7,
  Eax7Sub1,
  EcxAmd,
  Hwcap = 0,
  Hwcap2
};
/// The registers that the operating system has to save for a feature.
enum Saved : uint8_t { Usual, Avx, Avx512 };

struct Feature {
  std::string_view architecture, name;
  Word word;
  uint8_t bit;
  Saved saved = Usual;
};

constexpr std::string_view kX86 = "x86_64", kArm = "aarch64";
constexpr Feature kFeatures[] = {{kX86, "sse3", Ecx1, 0},
                                 {kX86, "ssse3", Ecx1, 9},
                                 {kX86, "sse4.1", Ecx1, 19},
                                 {kX86, "sse4.2", Ecx1, 20},
                                 {kX86, "popcnt", Ecx1, 23},
                                 {kX86, "movbe", Ecx1, 22},
                                 {kX86, "lzcnt", EcxAmd, 5},
                                 {kX86, "prfchw", EcxAmd, 8},
                                 {kX86, "bmi", Ebx7, 3},
                                 {kX86, "bmi2", Ebx7, 8},
                                 {kX86, "avx", Ecx1, 28, Avx},
                                 {kX86, "f16c", Ecx1, 29, Avx},
                                 {kX86, "fma", Ecx1, 12, Avx},
                                 {kX86, "fma4", EcxAmd, 16, Avx},
                                 {kX86, "xop", EcxAmd, 11, Avx},
                                 {kX86, "sse4a", EcxAmd, 6},
                                 {kX86, "avx2", Ebx7, 5, Avx},
                                 {kX86, "avxvnni", Eax7Sub1, 4, Avx},
                                 {kX86, "avx512f", Ebx7, 16, Avx512},
                                 {kX86, "avx512bw", Ebx7, 30, Avx512},
                                 {kX86, "avx512cd", Ebx7, 28, Avx512},
                                 {kX86, "avx512dq", Ebx7, 17, Avx512},
                                 {kX86, "avx512vl", Ebx7, 31, Avx512},
                                 {kX86, "avx512vbmi", Ecx7, 1, Avx512},
                                 {kX86, "avx512vnni", Ecx7, 11, Avx512},
                                 {kX86, "avx512bf16", Eax7Sub1, 5, Avx512},
                                 {kX86, "avx512fp16", Edx7, 23, Avx512},
                                 {kArm, "neon", Hwcap, 1},
                                 {kArm, "dotprod", Hwcap, 20},
                                 {kArm, "i8mm", Hwcap2, 13},
                                 {kArm, "bf16", Hwcap2, 14}};

struct Host {
  Host();

  std::array<uint64_t, 6> words{};
  Saved saved = Usual;
};

} // namespace

#ifdef __x86_64__

std::string_view getHostArchitecture() { return kX86; }

Host::Host()
    : saved(__builtin_cpu_supports("avx512f") ? Avx512
            : __builtin_cpu_supports("avx")   ? Avx
                                              : Usual) {
  struct Leaf {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    Leaf(unsigned leaf, unsigned subleaf) {
      __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);
    }
  };
  Leaf more(7, 0);
  words = {Leaf(1, 0).ecx, more.ebx,       more.ecx,
           more.edx,       Leaf(7, 1).eax, Leaf(0x80000001, 0).ecx};
}

#else

std::string_view getHostArchitecture() { return kArm; }

Host::Host() : words{getauxval(AT_HWCAP), getauxval(AT_HWCAP2)} {}

#endif

std::vector<std::string> getKnownFeatures(std::string_view architecture) {
  std::vector<std::string> names;
  for (const Feature &feature : kFeatures)
    if (feature.architecture == architecture)
      names.emplace_back(feature.name);
  return names;
}

const std::vector<std::string> &getHostFeatures() {
  static const std::vector<std::string> features = [] {
    Host host;
    std::vector<std::string> names;
    for (const Feature &feature : kFeatures)
      if (feature.architecture == getHostArchitecture() &&
          (host.words[feature.word] >> feature.bit & 1) != 0 &&
          feature.saved <= host.saved)
        names.emplace_back(feature.name);
    return names;
  }();
  return features;
}

std::vector<std::string> findMissingFeatures(std::vector<std::string> needed) {
  for (const std::string &feature : getHostFeatures())
    std::erase(needed, feature);
  return needed;
}

} // namespace rlxrt
