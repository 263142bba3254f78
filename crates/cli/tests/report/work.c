/* Launches a kernel as often as its argument says, times one more than its MPI rank. */
#include "common.h"

int main(int argc, char **argv)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    int launches = (argc > 1 ? atoi(argv[1]) : 1) * (rank ? atoi(rank) + 1 : 1);
    struct app *app = start();
    set_rounds(app, 20);
    for (int i = 0; i < launches; i++)
        launch(app, ITEMS, 64);
    stop(app);
    return 0;
}
