#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <string>

#include "common/base/status.h"
#include "common/source/parquet/library.h"

namespace reckon::parquet {

// Some rows of a result, by column. Any thread may read it, while its session lasts.
using Chunk = std::shared_ptr<const Owned>;

// The rows of a query, which are made as they are fetched.
class Rows {
 public:
  explicit Rows(const Library& library) : library_(library) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows() { library_.destroy_result(&result_); }

  const Library& library() const { return library_; }
  DuckResult* result() { return &result_; }

  // Null at the end.
  absl::StatusOr<Chunk> Fetch();

 private:
  const Library& library_;
  DuckResult result_{};
};

// An empty database in memory. It works on the caller's thread alone, writes no file, and neither
// downloads nor loads an extension. Not thread-safe.
class Session {
 public:
  // `budget_bytes` is the whole process's, or zero if that is not known.
  static absl::StatusOr<std::unique_ptr<Session>> Open(uint64_t budget_bytes);

  explicit Session(const Library& library)
      : library_(library), database_(library.close), connection_(library.disconnect) {}

  // The next query ends the rows of this one.
  absl::StatusOr<std::unique_ptr<Rows>> Query(const std::string& sql);

 private:
  const Library& library_;
  Owned database_;
  Owned connection_;
};

}  // namespace reckon::parquet
