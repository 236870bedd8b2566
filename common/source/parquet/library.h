// The part of DuckDB's C interface that Reckon uses. The library is loaded when the first Parquet
// file is read, so neither the build nor any other source needs it. duckdb.h explains each call.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <string>

namespace reckon::parquet {

// The numbers are those of duckdb_type.
enum class DuckType : int {
  kBoolean = 1,
  kInt8 = 2,
  kInt16 = 3,
  kInt32 = 4,
  kInt64 = 5,
  kUint8 = 6,
  kUint16 = 7,
  kUint32 = 8,
  kUint64 = 9,
  kFloat = 10,
  kDouble = 11,
  kTimestamp = 12,
  kDate = 13,
  kTime = 14,
  kInterval = 15,
  kInt128 = 16,
  kText = 17,
  kBlob = 18,
  kDecimal = 19,
  kTimestampNanos = 22,
  kList = 24,
  kStruct = 25,
  kMap = 26,
  kUuid = 27,
  kTimeWithZone = 30,
  kTimestampWithZone = 31,
};

// A configuration, database, connection, type, chunk or vector.
using Handle = void*;

// Only DuckDB looks inside.
struct DuckResult {
  std::array<void*, 6> fields;
};

// Finds functions in a loaded library, and remembers one that it lacks.
class Symbols {
 public:
  // Converts to a pointer to any function.
  struct Address {
    void* address;

    template <typename Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Function*>(address);
    }
  };

  explicit Symbols(void* library) : library_(library) {}

  Address operator()(const std::string& name);
  const std::string& missing() const { return missing_; }

 private:
  void* library_;
  std::string missing_;
};

// A function that returns an int gives zero for success. Immutable.
struct Library {
  Symbols find;

  int (*create_config)(Handle*) = find("create_config");
  int (*set_config)(Handle, const char*, const char*) = find("set_config");
  void (*destroy_config)(Handle*) = find("destroy_config");
  int (*open_ext)(const char*, Handle*, Handle, char**) = find("open_ext");
  void (*close)(Handle*) = find("close");
  int (*connect)(Handle, Handle*) = find("connect");
  void (*disconnect)(Handle*) = find("disconnect");
  void (*free)(void*) = find("free");

  int (*prepare)(Handle, const char*, Handle*) = find("prepare");
  const char* (*prepare_error)(Handle) = find("prepare_error");
  void (*destroy_prepare)(Handle*) = find("destroy_prepare");
  int (*execute_streaming)(Handle, DuckResult*) = find("execute_prepared_streaming");
  const char* (*result_error)(DuckResult*) = find("result_error");
  void (*destroy_result)(DuckResult*) = find("destroy_result");

  uint64_t (*column_count)(DuckResult*) = find("column_count");
  Handle (*column_type)(DuckResult*, uint64_t) = find("column_logical_type");
  void (*destroy_type)(Handle*) = find("destroy_logical_type");
  DuckType (*type_id)(Handle) = find("get_type_id");
  uint8_t (*decimal_scale)(Handle) = find("decimal_scale");
  DuckType (*decimal_storage)(Handle) = find("decimal_internal_type");
  Handle (*list_child_type)(Handle) = find("list_type_child_type");
  uint64_t (*struct_child_count)(Handle) = find("struct_type_child_count");
  char* (*struct_child_name)(Handle, uint64_t) = find("struct_type_child_name");
  Handle (*struct_child_type)(Handle, uint64_t) = find("struct_type_child_type");

  Handle (*fetch_chunk)(DuckResult) = find("fetch_chunk");
  void (*destroy_chunk)(Handle*) = find("destroy_data_chunk");
  uint64_t (*chunk_size)(Handle) = find("data_chunk_get_size");
  Handle (*chunk_vector)(Handle, uint64_t) = find("data_chunk_get_vector");
  void* (*vector_data)(Handle) = find("vector_get_data");
  uint64_t* (*vector_validity)(Handle) = find("vector_get_validity");
  Handle (*list_child)(Handle) = find("list_vector_get_child");
  Handle (*struct_child)(Handle, uint64_t) = find("struct_vector_get_child");
};

// A failure says what to install. The library stays loaded. Thread-safe.
absl::StatusOr<const Library*> LoadLibrary();

// Has DuckDB destroy a handle at the end of a scope.
class Owned {
 public:
  explicit Owned(void (*destroy)(Handle*), Handle handle = nullptr)
      : destroy_(destroy), handle_(handle) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { destroy_(&handle_); }

  Handle get() const { return handle_; }
  Handle* place() { return &handle_; }

 private:
  void (*destroy_)(Handle*);
  Handle handle_;
};

}  // namespace reckon::parquet
