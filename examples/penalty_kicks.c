/* A simulator for `equiprobe learn --command`: a kicker and a keeper each pick a side.
 *
 *   cc -O2 -o penalty_kicks examples/penalty_kicks.c
 *   equiprobe learn --command ./penalty_kicks --actions left,centre,right \
 *       --range 0 1 --constant-sum 1 --store kicks.db
 *
 * It reads one request per line, such as
 *   {"id":1,"call":"play","profile":["left","right"],"seed":4503599627370496}
 * and writes one answer per line, such as
 *   {"id":1,"rewards":[1,0]}
 * A simulator with richer actions should read its requests with a JSON library.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const char *const SIDES[] = {"left", "centre", "right"};

/* The chance of a goal, by the kicker's side and then the keeper's. */
static const double GOAL[3][3] = {{0.55, 0.95, 0.95}, {0.85, 0.10, 0.85}, {0.90, 0.90, 0.45}};

static int side(const char *name) {
    for (int index = 0; index < 3; index++)
        if (strcmp(name, SIDES[index]) == 0) return index;
    return -1;
}

/* SplitMix64: the next number in [0, 1). All of a call's randomness must come from its seed. */
static double uniform(uint64_t *state) {
    uint64_t bits = (*state += 0x9e3779b97f4a7c15u);
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return (double)((bits ^ (bits >> 31)) >> 11) / 9007199254740992.0;
}

int main(void) {
    char line[1024], kicker[16], keeper[16];
    unsigned long long id, seed;
    while (fgets(line, sizeof line, stdin)) {
        int found = sscanf(line,
                           "{\"id\":%llu,\"call\":\"play\","
                           "\"profile\":[\"%15[^\"]\",\"%15[^\"]\"],\"seed\":%llu}",
                           &id, kicker, keeper, &seed);
        if (found != 4 || side(kicker) < 0 || side(keeper) < 0) {
            puts("{\"error\":\"two players must each play left, centre or right\"}");
        } else {
            uint64_t state = seed;
            int goal = uniform(&state) < GOAL[side(kicker)][side(keeper)];
            printf("{\"id\":%llu,\"rewards\":[%d,%d]}\n", id, goal, 1 - goal);
        }
        fflush(stdout); /* or the answer waits in a buffer until the time-out */
    }
    return 0;
}
