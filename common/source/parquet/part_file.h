#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "common/source/files/format.h"
#include "common/source/parquet/footer.h"
#include "common/source/parquet/session.h"
#include "common/source/parquet/shape.h"

namespace reckon::parquet {

// One Parquet file, whose columns are known. Failures do not name it.
struct PartFile {
  struct StoredColumn {
    // Among the footer's.
    size_t index;
    Shape shape;
  };

  static absl::StatusOr<PartFile> Open(Session& session, const files::Part& part);

  // The request's columns must be among this file's. The calling thread has DuckDB decode the rows,
  // and workers encode them.
  absl::Status Read(Session& session, const RowRequest& request, const files::KeySet* only,
                    const RowConsumer& consume, const std::stop_token& stop) const;

  const files::Part& part;
  Descriptor file;
  Footer footer;
  // The one that DuckDB is given.
  std::string path;
  Schema schema;
  // For each of the schema's columns, but for those that come from folders.
  std::vector<StoredColumn> stored;
};

}  // namespace reckon::parquet
