#pragma once

#include <fmt/core.h>
#include <sys/stat.h>

#include <string>

namespace reckon {

// Changes with each write to the file, and if it is replaced, even by a copy that keeps its time
// and size. Empty for a file that is missing or empty.
inline std::string FileMark(const struct stat& info) {
  if (info.st_size == 0) return "";
  return fmt::format("{}:{}:{}:{}.{}:{}.{} ", info.st_dev, info.st_ino, info.st_size,
                     info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

// All zeros for a file that is missing.
inline struct stat StatusOfFile(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) info = {};
  return info;
}

}  // namespace reckon
