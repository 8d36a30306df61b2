"""The papers' studies. Each folder is a module that meets `depbayes.montecarlo.contracts.Study`."""
