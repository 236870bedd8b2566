#include "common/source/parquet/session.h"

#include <absl/synchronization/mutex.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/text.h"

namespace reckon::parquet {
namespace {

// A page of each column must fit, and writers make those up to 100 MB.
constexpr uint64_t kLeastMemoryBytes = 128 << 20;

// The second is where `./dev` installs it, as seen from build/bin.
std::vector<std::string> PlacesOfLibrary() {
  const char* const named = std::getenv("RECKON_DUCKDB");  // NOLINT(concurrency-mt-unsafe)
  if (named != nullptr && *named != '\0') return {named};
  return {"libduckdb.so", "$ORIGIN/../duckdb/lib/libduckdb.so"};
}

absl::StatusOr<Library> FindLibrary() {
  std::string problem;
  for (const std::string& place : PlacesOfLibrary()) {
    if (void* const handle = dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      Library library{Symbols(handle)};
      if (library.find.missing().empty()) return library;
      problem = fmt::format("{} lacks {}", place, library.find.missing());
      break;
    }
    if (problem.empty()) problem = dlerror();  // NOLINT(concurrency-mt-unsafe)
  }
  return Fail(Reason::kBadInput,
              "Parquet is read through DuckDB's library, which could not be loaded ({}). Reckon's "
              "tarball comes with it. Otherwise install it, as with `micromamba create -p DIR -c "
              "conda-forge libduckdb=1.3.0`, and set RECKON_DUCKDB=DIR/lib/libduckdb.so",
              Inert(problem));
}

absl::Status Failure(const char* message) {
  const std::string_view text = message != nullptr ? message : "it gave no reason";
  if (text.starts_with("Out of Memory")) {
    return Fail(Reason::kLimitExceeded,
                "its pages take more than half of the memory budget; raise --memory (memory in a "
                "config), or exclude columns");
  }
  // The other lines quote the query.
  return Fail(Reason::kBadInput, "DuckDB cannot read it: {}",
              Inert(text.substr(0, text.find('\n'))));
}

}  // namespace

Symbols::Address Symbols::operator()(const std::string& name) {
  const std::string symbol = "duckdb_" + name;
  void* const address = dlsym(library_, symbol.c_str());
  if (address == nullptr) missing_ = symbol;
  return {address};
}

absl::StatusOr<const Library*> LoadLibrary() {
  // A failure is not kept, so that a daemon finds a library that is installed later.
  static absl::Mutex mutex(absl::kConstInit);
  static const Library* loaded = nullptr;
  absl::MutexLock lock(&mutex);
  if (loaded == nullptr) {
    ASSIGN_OR_RETURN(Library library, FindLibrary());
    static const Library kept = std::move(library);
    loaded = &kept;
  }
  return loaded;
}

absl::StatusOr<Chunk> Rows::Fetch() {
  if (Handle chunk = library_.fetch_chunk(result_))
    return std::make_shared<const Owned>(library_.destroy_chunk, chunk);
  const char* const error = library_.result_error(&result_);
  if (error != nullptr) return Failure(error);
  return Chunk();
}

absl::StatusOr<std::unique_ptr<Session>> Session::Open(uint64_t budget_bytes) {
  ASSIGN_OR_RETURN(const Library* library, LoadLibrary());
  // Both sides of a comparison may be read at once.
  const std::string memory = fmt::format("{}B", std::max(budget_bytes / 2, kLeastMemoryBytes));
  Owned config(library->destroy_config);
  if (library->create_config(config.place()) != 0) return Failure(nullptr);
  for (const auto& [name, value] : {std::pair("autoinstall_known_extensions", "false"),
                                    {"autoload_known_extensions", "false"},
                                    {"threads", "1"},
                                    {"temp_directory", ""},
                                    {"memory_limit", memory.c_str()}}) {
    if (library->set_config(config.get(), name, value) != 0)
      return Fail(Reason::kBadInput, "this DuckDB library refuses the setting {}", name);
  }
  auto session = std::make_unique<Session>(*library);
  char* error = nullptr;
  if (library->open_ext(nullptr, session->database_.place(), config.get(), &error) != 0) {
    const std::unique_ptr<char, void (*)(void*)> message(error, library->free);
    return Failure(message.get());
  }
  if (library->connect(session->database_.get(), session->connection_.place()) != 0)
    return Failure(nullptr);
  // A version that lacks one of these settings also lacks what it turns off.
  for (const char* setting : {"enable_external_file_cache", "enable_geoparquet_conversion"})
    session->Query(fmt::format("SET {} = false", setting)).IgnoreError();
  return session;
}

absl::StatusOr<std::unique_ptr<Rows>> Session::Query(const std::string& sql) {
  Owned statement(library_.destroy_prepare);
  if (library_.prepare(connection_.get(), sql.c_str(), statement.place()) != 0)
    return Failure(library_.prepare_error(statement.get()));
  auto rows = std::make_unique<Rows>(library_);
  if (library_.execute_streaming(statement.get(), rows->result()) != 0)
    return Failure(library_.result_error(rows->result()));
  return rows;
}

}  // namespace reckon::parquet
