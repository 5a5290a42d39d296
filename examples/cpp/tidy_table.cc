// Audits a table, compacts it if it needs that, and counts its rows.

#include <lakepack/client.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: tidy_table URI\n";
    return 2;
  }
  const lakepack::Client client;
  try {
    for (const lakepack::TableReport& table : client.Audit({.uri = argv[1]}).tables) {
      if (table.partitions_needing_compaction == 0) continue;
      const lakepack::RunReport run = client.Compact({.uri = table.uri, .min_age = std::chrono::seconds(0)});
      std::cout << run.files_merged << " files became " << run.files_written << '\n' << run.problems;
      if (run.exit_code != 0) return run.exit_code;
    }
    // ExportStream would hand the rows to Arrow or DuckDB.
    const lakepack::Scanner rows = client.Scan({.uri = argv[1], .columns = std::vector<std::string>()});
    std::cout << rows.Count() << " rows\n";
  } catch (const lakepack::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
