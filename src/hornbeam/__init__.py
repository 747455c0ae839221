from hornbeam.formats import load
