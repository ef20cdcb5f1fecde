from linmod.functions.levels_in_use import LevelsInUse as LevelsInUse
