#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  if (testing::UnitTest::GetInstance()->skipped_test_count() != 0 &&
      ::secure_getenv("CI") != nullptr) {
    std::puts("No test may be skipped in CI.");
    return 1;
  }
  return status;
}
