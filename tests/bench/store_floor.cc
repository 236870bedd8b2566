// The floor for ingest: bare RocksDB, reading and then writing random rows of a stopped daemon's
// pushed dataset, in synced batches. It prints rows a second. With no rows, it compacts the store.
//
//   store_floor DATASET_FOLDER ROWS BATCH_ROWS

#include <absl/time/clock.h>
#include <fmt/core.h>
#include <rocksdb/db.h>

#include <algorithm>
#include <random>

#include "common/base/status.h"
#include "common/base/units.h"
#include "server/store/dataset_state.h"
#include "server/store/view.h"

namespace reckon {
namespace {

absl::StatusOr<double> ReadModifyWrite(const std::shared_ptr<Volume>& volume, size_t rows,
                                       size_t batch_rows) {
  Store& store = *volume->store();
  std::vector<Token> tokens;
  RETURN_IF_ERROR(View(volume).Scan({}, [&](Token token, std::string_view /*bodies*/) {
    tokens.push_back(token);
    return absl::OkStatus();
  }));
  std::mt19937_64 random(1);
  const absl::Time start = absl::Now();
  std::string value;
  for (size_t done = 0; done < rows; done += batch_rows) {
    rocksdb::WriteBatch batch;
    for (size_t i = 0; i < batch_rows; ++i) {
      const StoredKey key = volume->KeyOf(RecordKey::Entries(tokens[random() % tokens.size()]));
      RETURN_IF_ERROR(store.Check(store.db().Get({}, key.view(), &value)));
      ++value.front();
      RETURN_IF_ERROR(store.Check(batch.Put(key.view(), value)));
    }
    RETURN_IF_ERROR(volume->Write(batch));
    RETURN_IF_ERROR(store.Sync());
  }
  return static_cast<double>(rows) / absl::ToDoubleSeconds(absl::Now() - start);
}

absl::Status Run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 4)
    return Fail(Reason::kBadInput, "usage: store_floor DATASET_FOLDER ROWS BATCH_ROWS");
  DatasetState dataset(Storage({}), arguments[1]);
  ASSIGN_OR_RETURN(const auto volume, dataset.OpenVolume(/*table=*/""));
  if (volume == nullptr) return Fail(Reason::kNoState, "nothing has been pushed there");
  ASSIGN_OR_RETURN(const uint64_t rows, ParseCount(arguments[2]));
  ASSIGN_OR_RETURN(const uint64_t batch_rows, ParseCount(arguments[3]));
  if (rows == 0) return volume->store()->Check(volume->db().CompactRange({}, nullptr, nullptr));
  ASSIGN_OR_RETURN(const double rate, ReadModifyWrite(volume, rows, batch_rows));
  fmt::print("{}\n", rate);
  return absl::OkStatus();
}

}  // namespace
}  // namespace reckon

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a benchmark may just die.
  const absl::Status status = reckon::Run({argv, argv + argc});
  if (!status.ok()) fmt::print(stderr, "{}\n", reckon::MessageOf(status));
  return status.ok() ? 0 : 2;
}
