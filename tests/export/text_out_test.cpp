#include "export/text/text_out.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <string>

#include "support/made_up_recording.h"

namespace collect::text {
namespace {

TEST(TextOut, PrintsAsFmtDoesAtEveryLengthAndWhileItsBufferGrows) {
  const test::MemoryFile file;
  TextOut out(file.fd());
  std::string expected;
  const auto print = [&](std::uint64_t value) {
    const auto negative = -static_cast<std::int64_t>(value / 2);
    const auto nanoseconds = static_cast<std::uint32_t>(value % 1'000'000'000);
    const std::string text(value % 97 * 20, 'x');
    const RepeatedText start = out.remember([&] { out.number(value) << ' '; });
    out.hex(value, 16).number<8>(value, 3, '0').number(negative, -9) << start;
    out.fraction(nanoseconds, 9).fraction(nanoseconds, 6) << RepeatedText(text);
    out.outside_until_nul(text + "\n" + '\0' + "hidden");
    expected += fmt::format("{0} {0:16x}{0:03o}{1:<9}{0} {2:09}{3:06}{4}{4}\\x0a", value, negative,
                            nanoseconds, nanoseconds / 1000, text);
  };
  for (const std::uint64_t base : {2U, 10U}) {
    for (std::uint64_t power = 1; power <= UINT64_MAX / base; power *= base) {
      print(power - 1);
      print(power * base);
    }
  }
  print(UINT64_MAX);
  out.flush();
  EXPECT_GT(expected.size(), 200'000U);
  EXPECT_TRUE(os::read_file(file.path()) == expected);
}

}  // namespace
}  // namespace collect::text
