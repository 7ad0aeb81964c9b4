/* Prints the first line of a file or, given a second argument, its size too. */
#include <stdio.h>
#include <sys/stat.h>

int peek(const char *path, int with_size) {
  char line[4096];
  struct stat about;
  FILE *file = fopen(path, "r");
  if (!file || !fgets(line, sizeof line, file)) return 1;
  fputs(line, stdout);
  if (with_size) {
    if (fstat(fileno(file), &about) != 0) return 1;
    printf("%lld\n", (long long)about.st_size);
  }
  return 0;
}

int main(int argc, char **argv) { return peek(argv[1], argc > 2); }
