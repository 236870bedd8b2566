// Fuzz targets: one for each parser of bytes that Reckon does not trust.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace reckon::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  // Takes any bytes, and throws if a promise is broken.
  void (*run)(std::string_view input);
  // Small inputs to start from, most of them well-formed.
  Seeds (*seeds)();
};

// What peers send, what databases and users send, files with types, MySQL's binary log, and single
// values.
std::vector<Target> PeerTargets();
std::vector<Target> SourceTargets();
std::vector<Target> TypedFileTargets();
std::vector<Target> BinlogTargets();
std::vector<Target> ValueTargets();

inline std::vector<Target> AllTargets() {
  std::vector<Target> all;
  for (const auto& group :
       {PeerTargets(), SourceTargets(), TypedFileTargets(), BinlogTargets(), ValueTargets()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

inline void Require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("it is not true that ") + promise);
}

}  // namespace reckon::fuzz
